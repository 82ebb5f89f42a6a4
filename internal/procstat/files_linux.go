package procstat

import (
	"fmt"
	"io/fs"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/spindle/spindle/internal/affinity"
	"github.com/spindle/spindle/internal/cgroup"
	"github.com/spindle/spindle/internal/reading"
)

// kernelFiles is the root of the file system. It reads a small file with bare
// system calls, since package os would start Go's network poller to no purpose.
type kernelFiles struct{ fs.FS }

func (kernelFiles) ReadFile(name string) ([]byte, error) {
	name = "/" + name
	fd, err := unix.Open(name, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	defer func() { _ = unix.Close(fd) }()
	var text []byte
	for {
		text = slices.Grow(text, 256)
		n, err := unix.Read(fd, text[len(text):cap(text)])
		if err != nil {
			return nil, &fs.PathError{Op: "read", Path: name, Err: err}
		}
		if n == 0 {
			return text, nil
		}
		text = text[:len(text)+n]
	}
}

var ownGroup = sync.OnceValues(func() (cgroup.Group, error) { return cgroup.Find(kernelFiles{os.DirFS("/")}) })

func readFiles(into *reading.System) {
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

	cpus, err := affinity.Allowed()
	into.Set(reading.AllowedCPUs, int64(len(cpus)), err)

	group, err := ownGroup()
	if err != nil {
		into.Set(reading.CPUQuota, 0, err)
		into.Set(reading.Throttled, 0, err)
		return
	}
	quota, err := group.Quota()
	into.Set(reading.CPUQuota, int64(math.Round(quota*10000)), err)
	throttled, err := group.Throttled()
	shown, _ := into.Get(reading.Throttled) // a level's file goes when its controller is switched off
	into.Set(reading.Throttled, max(shown, int64(throttled)), err)
}

type wordFile struct {
	name  string
	words []string
	err   error
}

func wordsOf(name string) wordFile {
	text, err := kernelFiles{}.ReadFile(name)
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
