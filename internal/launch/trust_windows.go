package launch

import (
	"errors"
	"os"

	"golang.org/x/sys/windows"
)

const plainFileOnly = 0

// Windows has no modes. A file is as private as its directory.
func checkTrusted(*os.File) error { return nil }
func checkPrivate(*os.File) error { return nil }

// Each user has a temporary directory of their own.
func isOwn(os.FileInfo) bool { return true }

// isBusy reports whether a read failed only because the file was being replaced.
func isBusy(err error) bool {
	return errors.Is(err, windows.ERROR_SHARING_VIOLATION) || errors.Is(err, windows.ERROR_ACCESS_DENIED)
}
