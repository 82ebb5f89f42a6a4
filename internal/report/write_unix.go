//go:build unix

package report

import (
	"cmp"
	"errors"
	"os"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// nonblocking keeps the opening of a FIFO from waiting for a reader.
const nonblocking = unix.O_NONBLOCK

// piece is how much a stream is given at once, so that a slow reader shows progress.
const piece = 4096

func lacksReader(err error) bool { return errors.Is(err, unix.ENXIO) }

// write is file.Write, except that a closed pipe is an error even on standard
// output, where package os would end the process. Like Write, it keeps other
// goroutines out of the file until it is done. A regular file gets one system call,
// so that other processes that append to it cannot get in between.
func write(file *os.File, text []byte, regular bool, took func(), abandoned *atomic.Bool) (written int, err error) {
	raw, err := file.SyscallConn()
	if err != nil {
		return 0, err
	}
	rawErr := raw.Write(func(fd uintptr) bool {
		for written < len(text) && err == nil {
			rest := text[written:]
			if !regular {
				rest = rest[:min(len(rest), piece)]
			}
			switch n, cause := unix.Write(int(fd), rest); {
			case cause == nil && n > 0:
				written += n
				took()
			case cause != nil && !errors.Is(cause, unix.EAGAIN) && !errors.Is(cause, unix.EINTR):
				err = cause
			case abandoned.Load():
				err = errAbandoned
			default: // whatever Poll says, the next Write tells
				_, _ = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLOUT}}, int(retry.Milliseconds()))
			}
		}
		return true
	})
	return written, cmp.Or(err, rawErr)
}
