package snapshot

import (
	"fmt"
	"io/fs"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/spindle/spindle/internal/machine"
	"github.com/spindle/spindle/internal/measure/reading"
)

var ownGroup = sync.OnceValues(func() (machine.Group, error) { return machine.Find(machine.Root()) })

func (s *systemReader) readFiles() {
	into := &s.latest
	memory := wordsOf("proc/self/statm")
	for at, f := range []reading.Figure{reading.VirtualBytes, reading.ResidentBytes} {
		pages, err := memory.number(at)
		into.Set(f, pages*int64(os.Getpagesize()), err)
	}

	io := wordsOf("proc/self/io")
	for key, f := range map[string]reading.Figure{
		"rchar:": reading.ReadBytesIssued, "wchar:": reading.WriteBytesIssued,
		"syscr:": reading.ReadCalls, "syscw:": reading.WriteCalls,
		"read_bytes:": reading.ReadBytesTransferred, "write_bytes:": reading.WriteBytesTransferred,
		"cancelled_write_bytes:": reading.WriteBytesCancelled,
	} {
		n, err := io.number(slices.Index(io.words, key) + 1)
		into.Set(f, n, err)
	}

	cpus, err := machine.Allowed()
	into.Set(reading.AllowedCPUs, int64(len(cpus)), err)
	if err == nil {
		err = s.stolen.Read(machine.Root(), cpus)
	}
	into.Set(reading.Stolen, s.stolen.Total, err)

	group, err := ownGroup()
	if err != nil {
		into.Set(reading.CPUQuota, 0, err)
		into.Set(reading.Throttled, 0, err)
		return
	}
	quota, err := group.Quota()
	into.Set(reading.CPUQuota, int64(math.Round(quota*10000)), err)
	err = s.throttled.Read(group)
	into.Set(reading.Throttled, int64(s.throttled.Total), err)
}

type wordFile struct {
	name  string
	words []string
	err   error
}

func wordsOf(name string) wordFile {
	text, err := fs.ReadFile(machine.Root(), name)
	return wordFile{name, strings.Fields(string(text)), err}
}

func (f wordFile) number(at int) (int64, error) {
	if f.err != nil {
		return 0, f.err
	}
	if at < len(f.words) {
		if n, err := strconv.ParseInt(f.words[at], 10, 64); err == nil {
			return n, nil
		}
	}
	return 0, fmt.Errorf("/%s does not have it", f.name)
}
