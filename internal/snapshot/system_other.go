//go:build !linux

package snapshot

import (
	"errors"
	"runtime"

	"github.com/spindle/spindle/internal/measure/reading"
)

var errNoProc = errors.New("it is not measured on " + runtime.GOOS)

func (s *systemReader) readFiles() {
	into := &s.latest
	for _, f := range []reading.Figure{
		reading.Stolen, reading.Throttled, reading.CPUQuota, reading.ResidentBytes, reading.VirtualBytes,
		reading.ReadBytesIssued, reading.WriteBytesIssued, reading.ReadCalls, reading.WriteCalls,
		reading.ReadBytesTransferred, reading.WriteBytesTransferred, reading.WriteBytesCancelled,
	} {
		into.Set(f, 0, errNoProc)
	}
	into.Set(reading.AllowedCPUs, int64(runtime.NumCPU()), nil)
}
