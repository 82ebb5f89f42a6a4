package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
)

// A corpus is the files to count. After walk, any number of tasks may read.
type corpus struct {
	paths            []string
	counted, skipped atomic.Int64
	incomplete       atomic.Bool
}

// walk lists each root, or the regular files under it if it is a directory.
func (c *corpus) walk(ctx context.Context, roots []string) error {
	visit := func(path string, d fs.DirEntry, err error) error {
		if err != nil {
			c.fail(path, err)
		} else if d.Type().IsRegular() {
			c.paths = append(c.paths, path)
		}
		return ctx.Err()
	}
	for _, root := range roots {
		if info, err := os.Stat(root); err != nil || !info.IsDir() {
			c.paths = append(c.paths, root)
			continue
		}
		// The final separator lets the root be a link.
		if err := filepath.WalkDir(root+string(filepath.Separator), visit); err != nil {
			return err
		}
	}
	return nil
}

// read returns the text of a file, or "" if it has none to count.
func (c *corpus) read(path string) string {
	text, err := readText(path)
	switch {
	case err == nil:
		c.counted.Add(1)
	case errors.Is(err, errBinary):
		c.skipped.Add(1)
	case errors.Is(err, errEncoding):
		c.skipped.Add(1)
		report(path, err)
	default:
		c.fail(path, err)
	}
	return text
}

func (c *corpus) fail(path string, err error) {
	c.incomplete.Store(true)
	report(path, err)
}

// report quotes the path, which may hold a terminal's control codes.
func report(path string, err error) {
	if withPath, ok := errors.AsType[*fs.PathError](err); ok {
		err = withPath.Err
	}
	fmt.Fprintf(os.Stderr, "%q: %v\n", path, err)
}
