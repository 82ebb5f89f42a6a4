package machine

import (
	"bytes"
	"errors"
	"io/fs"
)

// CheckKernel returns an error under gVisor, whose stand-in for Linux answers much that it
// does not do. It stores a CPU mask and reads it back, but the host never applies it. Its CPU
// time counts the 10 ms ticks at which a thread was not blocked, whether or not the host ran it,
// and its context switches, stolen time, throttling and disk traffic are not the host's.
//
// It is known by the fixed build date in its /proc/version.
func CheckKernel(root fs.FS) error {
	if version, _ := fs.ReadFile(root, "proc/version"); bytes.Contains(version, []byte("#1 SMP Sun Jan 10 15:06:54 PST 2016")) ||
		bytes.Contains(version, []byte("-gvisor")) {
		return errors.New("gVisor only emulates it")
	}
	return nil
}
