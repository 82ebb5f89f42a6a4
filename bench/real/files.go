package main

import (
	"bytes"
	"compress/flate"
	"encoding/json"
	"errors"
	"fmt"
	"go/ast"
	"go/build"
	"go/format"
	"go/parser"
	"go/token"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/par"
)

// readSources returns the Go files of GOROOT's net tree.
func readSources(tiny bool) (files [][]byte, err error) {
	root := filepath.Join(build.Default.GOROOT, "src", "net")
	if tiny {
		root = filepath.Join(root, "textproto")
	}
	err = filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".go" {
			return err
		}
		text, err := os.ReadFile(path)
		files = append(files, text)
		return err
	})
	return files, err
}

// fileJob applies process to each file of the net tree.
func fileJob(name string, process func([]byte) (uint32, error)) job {
	return job{name: name, plain: []string{"pool"}, prepare: func(tiny bool) (work, error) {
		files, err := readSources(tiny)
		results, failures := make([]uint32, len(files)), make([]error, len(files))
		return work{
			plain: []func() error{func() error {
				pool(len(files), func(_, i int) { results[i], failures[i] = process(files[i]) })
				return errors.Join(failures...)
			}},
			spindle: func(t *sched.Task) error {
				err := par.For(t.Context(), len(files), func(i int) { results[i], failures[i] = process(files[i]) })
				return errors.Join(err, errors.Join(failures...))
			},
			result: func() string { return digest(results) },
		}, err
	}}
}

func digest[T int32 | uint32](values []T) string {
	var sum uint64
	for _, v := range values {
		sum = (sum ^ uint64(v)) * 0x100000001b3
	}
	return fmt.Sprintf("%d values, %x", len(values), sum)
}

func parseFile(text []byte) (nodes uint32, err error) {
	file, err := parser.ParseFile(token.NewFileSet(), "", text, parser.ParseComments|parser.SkipObjectResolution)
	if err != nil {
		return 0, err
	}
	for range ast.Preorder(file) {
		nodes++
	}
	return nodes, nil
}

func formatFile(text []byte) (uint32, error) {
	formatted, err := format.Source(text)
	return crc32.ChecksumIEEE(formatted), err
}

func deflateFile(text []byte) (uint32, error) {
	var packed bytes.Buffer
	w, err := flate.NewWriter(&packed, flate.DefaultCompression)
	if err != nil {
		return 0, err
	}
	_, err = w.Write(text)
	err = errors.Join(err, w.Close())
	return crc32.ChecksumIEEE(packed.Bytes()), err
}

// recodeFile writes a file's lines as JSON, and reads them back.
func recodeFile(text []byte) (uint32, error) {
	type line struct {
		Number int
		Words  []string
	}
	var lines, decoded []line
	for l := range strings.Lines(string(text)) {
		lines = append(lines, line{len(lines), strings.Fields(l)})
	}
	encoded, err := json.Marshal(lines)
	if err != nil {
		return 0, err
	}
	err = json.Unmarshal(encoded, &decoded)
	return crc32.ChecksumIEEE(encoded) + uint32(len(decoded)), err
}

var call = regexp.MustCompile(`[a-z]\w*\.[A-Z]\w*\(`)

func searchFile(text []byte) (sum uint32, _ error) {
	for _, match := range call.FindAll(text, -1) {
		sum += crc32.ChecksumIEEE(match)
	}
	return sum, nil
}
