//go:build unix

package launch

import (
	"errors"
	"fmt"
	"os"
	"syscall"
)

const plainFileOnly = syscall.O_NOFOLLOW | syscall.O_NONBLOCK

// checkTrusted accepts root's files too, since containers get their secrets that way.
func checkTrusted(file *os.File) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if stat, ok := info.Sys().(*syscall.Stat_t); ok && stat.Uid != 0 && int(stat.Uid) != os.Geteuid() {
		return fmt.Errorf("it belongs to another user (%d)", stat.Uid)
	}
	if mode := info.Mode().Perm(); mode&0o022 != 0 {
		return fmt.Errorf("other users can write it (mode %04o); chmod 600 mends that", mode)
	}
	return nil
}

// isOwn reports whether this user, and no other, can write to a directory.
func isOwn(info os.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(stat.Uid) == os.Geteuid() && info.Mode().Perm()&0o222 == 0o200
}

// checkPrivate is for file systems that give every file the same mode.
func checkPrivate(file *os.File) error {
	info, err := file.Stat()
	if err == nil && info.Mode().Perm()&0o077 != 0 {
		return fmt.Errorf("its file system would show the secret to other users (mode %04o)", info.Mode().Perm())
	}
	return err
}

// isBusy reports whether a read failed only because the file was being replaced, as on NFS.
func isBusy(err error) bool { return errors.Is(err, syscall.ESTALE) }
