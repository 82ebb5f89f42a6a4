package machine

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"
)

// boardFile is a file that every process can open, and nobody has cause to lock.
const boardFile = "/sys/devices/system/cpu/online"

// A board is where processes tell each other which CPUs they have pinned workers
// to. Each worker is an advisory read lock on byte row*MaxCPUs+cpu of one file.
// Nothing is written, and the kernel drops the locks however a process ends. Where
// the file or the locks are missing, the board looks empty.
type board struct {
	fd    int // -1 if there is no file, which fails each call
	taken map[int64]bool
}

// openBoard reads the board, and keeps others from it until post or close. It does
// not wait long for its turn, since the holder may have been stopped.
func openBoard(file string) *board {
	fd, err := unix.Open(file, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		fd = -1
	}
	b := &board{fd: fd, taken: map[int64]bool{}}
	for range 200 {
		if !errors.Is(unix.Flock(fd, unix.LOCK_EX|unix.LOCK_NB), unix.EWOULDBLOCK) {
			break
		}
		pause := unix.NsecToTimespec(int64(250 * time.Microsecond))
		_ = unix.Nanosleep(&pause, nil) // real time, even under synctest
	}
	b.scan(0, mostClaims*MaxCPUs)
	return b
}

// scan finds the locks in a range. The kernel names any one of them at a time.
func (b *board) scan(from, to int64) {
	for from < to {
		found := unix.Flock_t{Type: unix.F_WRLCK, Start: from, Len: to - from}
		// A lock without an end is not one of ours.
		if unix.FcntlFlock(uintptr(b.fd), unix.F_OFD_GETLK, &found) != nil || found.Type == unix.F_UNLCK || found.Len == 0 {
			return
		}
		b.scan(from, found.Start)
		for from = max(from, found.Start); from < min(to, found.Start+found.Len); from++ {
			b.taken[from] = true
		}
	}
}

func (b *board) workers() map[int]int {
	workers := map[int]int{}
	for at := range b.taken {
		workers[int(at%MaxCPUs)]++
	}
	return workers
}

func (b *board) post(homes []CPU) {
	for _, home := range homes {
		at := int64(home.ID)
		for b.taken[at] {
			at += MaxCPUs
		}
		b.taken[at] = true
		_ = unix.FcntlFlock(uintptr(b.fd), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_RDLCK, Start: at, Len: 1})
	}
	_ = unix.Flock(b.fd, unix.LOCK_UN)
}

// close unlocks first, because a child that is being started shares the locks.
func (b *board) close() {
	_ = unix.FcntlFlock(uintptr(b.fd), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_UNLCK})
	_ = unix.Flock(b.fd, unix.LOCK_UN)
	_ = unix.Close(b.fd)
}
