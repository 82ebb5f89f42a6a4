package snapshot

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/measure/reading"
)

func figure(t *testing.T, s *reading.System, f reading.Figure) int64 {
	t.Helper()
	n, err := s.Get(f)
	require.NoError(t, err)
	return n
}

func TestFiguresFollowTheProcess(t *testing.T) {
	var source systemReader
	before := source.Read(0)
	runtime.GC()
	after := source.Read(0)
	for _, f := range []reading.Figure{reading.GCCycles, reading.GCPause, reading.GCTime} {
		assert.Greater(t, figure(t, after, f), figure(t, before, f), f)
	}
	assert.EqualValues(t, runtime.GOMAXPROCS(0), figure(t, after, reading.MaxProcs))
	assert.EqualValues(t, runtime.NumCPU(), figure(t, after, reading.AllowedCPUs))
	assert.Greater(t, figure(t, after, reading.ResidentBytes), int64(1<<20))
	assert.Greater(t, figure(t, after, reading.VirtualBytes), figure(t, after, reading.ResidentBytes))
}

func TestFilesAreReadInBurstsAndThenAfterTheLag(t *testing.T) {
	var source systemReader
	if _, err := source.Read(0).Get(reading.WriteBytesIssued); err != nil {
		t.Skip(err)
	}
	const size = 1 << 16
	file := filepath.Join(t.TempDir(), "written")
	var last int64
	seesWrite := func(now int64) bool {
		require.NoError(t, os.WriteFile(file, make([]byte, size), 0o600))
		before := last
		last = figure(t, source.Read(now), reading.WriteBytesIssued)
		return last-before >= size
	}
	for range 7 {
		assert.True(t, seesWrite(0))
	}
	assert.False(t, seesWrite(fileLag-1))
	assert.True(t, seesWrite(fileLag))
	assert.False(t, seesWrite(fileLag))
	source.Forget()
	assert.True(t, seesWrite(fileLag))
}

func TestUnderGVisorWhatItEmulatesIsAbsent(t *testing.T) {
	defer func(saved func() error) { emulated = saved }(emulated)
	emulated = func() error { return assert.AnError }
	system := new(systemReader).Read(0)
	for _, f := range []reading.Figure{reading.CPUUser, reading.InvoluntarySwitches, reading.Stolen, reading.WriteBytesTransferred} {
		_, err := system.Get(f)
		assert.ErrorIs(t, err, assert.AnError, f)
	}
	assert.Positive(t, figure(t, system, reading.ResidentBytes))
}
