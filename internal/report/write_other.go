//go:build !unix

package report

import (
	"os"
	"sync/atomic"
)

const nonblocking = 0

func lacksReader(error) bool { return false }

func write(file *os.File, text []byte, _ bool, took func(), _ *atomic.Bool) (int, error) {
	defer took()
	return file.Write(text)
}
