package machine

import (
	"io/fs"
	"slices"

	"golang.org/x/sys/unix"
)

// ReadFile uses bare system calls, since package os would start Go's network
// poller to no purpose.
func (root) ReadFile(name string) ([]byte, error) {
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
