package machine

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"
)

// lockFile is a file that every process can open, and nobody has cause to lock.
const lockFile = "/sys/devices/system/cpu/online"

// cpuLocks is how processes tell each other which CPUs they have pinned workers
// to. Each worker is an advisory read lock on byte row*MaxCPUs+cpu of one file.
// Nothing is written, and the kernel drops the locks however a process ends. Where
// the file or the locks are missing, every CPU looks free.
type cpuLocks struct {
	fd      int // -1 if there is no file, which fails each call
	taken   map[int64]bool
	queries int // that may still be made; below 0, the scan has been given up
}

// openLocks reads the locks on cpus, and keeps others from doing so until take or close.
// It does not wait long for its turn, since the holder may have been stopped.
func openLocks(file string, cpus []CPU) *cpuLocks {
	fd, err := unix.Open(file, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		fd = -1
	}
	// Each query walks all locks on the file, and anybody can take any number.
	l := &cpuLocks{fd: fd, taken: map[int64]bool{}, queries: 128 + 4*len(cpus)}
	for range 200 {
		if !errors.Is(unix.Flock(fd, unix.LOCK_EX|unix.LOCK_NB), unix.EWOULDBLOCK) {
			break
		}
		pause := unix.NsecToTimespec(int64(250 * time.Microsecond))
		_ = unix.Nanosleep(&pause, nil) // real time, even under synctest
	}
	first, last := int64(MaxCPUs), int64(0)
	for _, cpu := range cpus {
		first, last = min(first, int64(cpu.ID)), max(last, int64(cpu.ID))
	}
	// Only the rows that have locks, and only our part of each: on a large host, most are others' business.
	for row := int64(0); row < mostClaims*MaxCPUs && l.query(row, mostClaims*MaxCPUs) != nil; row += MaxCPUs {
		l.scan(row+first, row+last+1)
	}
	return l
}

// query returns any one lock in a range, or nil.
func (l *cpuLocks) query(from, to int64) *unix.Flock_t {
	found := &unix.Flock_t{Type: unix.F_WRLCK, Start: from, Len: to - from}
	// A lock without an end is not one of ours.
	if l.queries--; l.queries < 0 || unix.FcntlFlock(uintptr(l.fd), unix.F_OFD_GETLK, found) != nil || found.Type == unix.F_UNLCK || found.Len == 0 {
		return nil
	}
	return found
}

func (l *cpuLocks) scan(from, to int64) {
	for from < to {
		found := l.query(from, to)
		if found == nil {
			return
		}
		l.scan(from, found.Start)
		for from = max(from, found.Start); from < min(to, found.Start+found.Len); from++ {
			l.taken[from] = true
		}
	}
}

// workers returns how many are on each CPU. If there were too many locks to read, no CPU is free.
func (l *cpuLocks) workers(cpus []CPU) map[int]int {
	workers := map[int]int{}
	for at := range l.taken {
		workers[int(at%MaxCPUs)]++
	}
	if l.queries < 0 {
		for _, cpu := range cpus {
			workers[cpu.ID] = 1
		}
	}
	return workers
}

func (l *cpuLocks) take(cpus []CPU) {
	for _, cpu := range cpus {
		at := int64(cpu.ID)
		for l.taken[at] {
			at += MaxCPUs
		}
		if l.taken[at] = true; l.queries >= 0 && at < mostClaims*MaxCPUs {
			_ = unix.FcntlFlock(uintptr(l.fd), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_RDLCK, Start: at, Len: 1})
		}
	}
	_ = unix.Flock(l.fd, unix.LOCK_UN)
}

// close unlocks first, because a child that is being started shares the locks.
func (l *cpuLocks) close() {
	_ = unix.FcntlFlock(uintptr(l.fd), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_UNLCK})
	_ = unix.Flock(l.fd, unix.LOCK_UN)
	_ = unix.Close(l.fd)
}
