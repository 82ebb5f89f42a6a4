package main

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// What an earlier output has near its beginning.
const (
	pageMark  = "<title>Spindle: "
	savedMark = `"spindle_report"`
)

// check finds a bad destination before the work, and changes no file.
func (o *outputs) check(inputs ...string) error {
	var taken []fs.FileInfo
	for _, stream := range []*os.File{os.Stdin, os.Stdout, os.Stderr} {
		if info, err := stream.Stat(); err == nil {
			taken = append(taken, info)
		}
	}
	for _, out := range []struct{ flag, path, mark, what string }{
		{"--html", o.html, pageMark, "page"}, {"--save", o.save, savedMark, "report"},
	} {
		if out.path == "" {
			continue
		}
		if strings.HasPrefix(out.path, "-") {
			return usageError("--html and --save need the name of a file, not %q", out.path)
		}
		if slices.ContainsFunc(inputs, func(input string) bool { return sameFile(out.path, input) }) {
			return usageError("the report would overwrite its input, %s", out.path)
		}
		info, err := os.Stat(out.path)
		if err == nil && !info.Mode().IsRegular() && !info.IsDir() {
			continue // a device or a pipe loses nothing, and to open and close a pipe would end its reader
		}
		absent := errors.Is(err, fs.ErrNotExist)
		info, head, err := openForOutput(out.path)
		if err != nil {
			return usageError("cannot write %s: %v", out.path, withoutPath(err))
		}
		if made, err := filepath.EvalSymlinks(out.path); absent && err == nil {
			defer os.Remove(made) // not before the other output has been compared with it
		}
		if slices.ContainsFunc(taken, func(other fs.FileInfo) bool { return os.SameFile(info, other) }) {
			return usageError("%s names %s, which is the same file as another output or a standard stream", out.flag, out.path)
		}
		if len(head) > 0 && !bytes.Contains(head, []byte(out.mark)) {
			return usageError("%s would overwrite %s, which is no earlier %s; name another file, or remove that one", out.flag, out.path, out.what)
		}
		taken = append(taken, info)
	}
	return nil
}

// checkNotOneOf refuses "--save run-*.json", where the shell makes the first of
// the reports to be read the one to be written.
func (o *outputs) checkNotOneOf(inputs []string) error {
	alike := func(input string) bool { return input != "-" && filepath.Ext(input) == filepath.Ext(o.save) }
	if info, err := os.Stat(o.save); err == nil && info.Size() > 0 && slices.ContainsFunc(inputs, alike) {
		return usageError("--save would overwrite %s, which looks like one of the inputs; name another file, or remove that one", o.save)
	}
	return nil
}

// openForOutput creates the file if it is absent, and returns its beginning.
func openForOutput(path string) (fs.FileInfo, []byte, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		return nil, nil, err
	}
	defer file.Close()
	head, readErr := io.ReadAll(io.LimitReader(file, 1<<10))
	info, err := file.Stat()
	return info, head, errors.Join(readErr, err)
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}
