// Package tomlfile reads a TOML file as a list of entries that know their lines,
// and spells keys and strings for one.
package tomlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/spindle/spindle/internal/text"
)

// The limits of a file.
const (
	MaxSize  = 1 << 20 // bytes
	MaxDepth = 8       // parts of a key, with those of the tables around it
	MaxKey   = 1024    // bytes of all those parts
)

// A ReadError says why a file could not be read at all.
type ReadError struct{ error }

func (e ReadError) Unwrap() error { return e.error }

// Read returns the entries of a file, in its order. An error in its contents begins
// with the file's name, and with the line if there is one.
func Read(path string) ([]Entry, error) {
	name := text.Printable(path)
	data, err := contents(path)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err // its text has the path unescaped
	}
	if err != nil {
		return nil, ReadError{fmt.Errorf("cannot read %s: %w", name, err)}
	}
	return Parse(name, data)
}

func contents(path string) ([]byte, error) {
	if path == os.DevNull {
		return nil, nil
	}
	// Opening a FIFO may wait for ever, and each runtime reads the file anew.
	if info, err := os.Stat(path); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, errors.New("it is a folder, a pipe or a device; give a regular file")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, MaxSize+1))
	if len(data) > MaxSize {
		return nil, fmt.Errorf("it is larger than the limit of %d MiB", MaxSize>>20)
	}
	return data, err
}

// decode returns UTF-8 whose lines end in LF. A byte that is no character becomes
// U+FFFD, which does no harm in a comment.
func decode(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(transform.Chain(unicode.BOMOverride(transform.Nop), unicode.UTF8.NewDecoder()), data)
	if bytes.IndexByte(text, 0) >= 0 {
		return nil, errors.New("it holds NUL bytes; save it as UTF-8, or as UTF-16 with a byte order mark")
	}
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	return bytes.ReplaceAll(text, []byte("\r"), []byte("\n")), err
}
