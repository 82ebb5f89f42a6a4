package machine

// This file reads the small files of /proc and /sys cheaply.

import (
	"io/fs"
	"os"
)

type root struct{ fs.FS }

// Root returns the root of the file system.
func Root() fs.FS { return root{os.DirFS("/")} }
