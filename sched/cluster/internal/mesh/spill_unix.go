//go:build unix

package mesh

import (
	"net"
	"syscall"
)

// immediateWriter returns a function, for one caller at a time, that writes what
// the socket has room for. It leaves errors to the ordinary Write that follows.
func immediateWriter(conn net.Conn) func([]byte) int {
	socket, ok := conn.(syscall.Conn)
	if !ok {
		return nil
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return nil
	}
	var data []byte
	var written int
	attempt := func(fd uintptr) bool {
		written, _ = syscall.Write(int(fd), data) // Go's sockets are non-blocking
		return true
	}
	return func(p []byte) int {
		data, written = p, 0
		_ = raw.Write(attempt)
		return max(written, 0)
	}
}
