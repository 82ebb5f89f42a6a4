package main

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"sync"
	"time"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/pgzip"

	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/par"
)

// The sizes are pgzip's defaults, with which both forms write the same bytes.
const gzipBlockSize, gzipDictionarySize = 1 << 20, 16 << 10

func prepareGzip(tiny bool) (work, error) {
	files, err := readSources(tiny)
	text, length := bytes.Join(files, nil), 24<<20
	if tiny {
		length = gzipBlockSize
	}
	var copies []io.Reader
	for n := 0; err == nil && n <= length; n += len(text) {
		copies = append(copies, bytes.NewReader(text))
	}
	in, out := io.MultiReader(copies...), crc32.NewIEEE()
	return work{
		plain: []func() error{func() error {
			w := pgzip.NewWriter(out)
			w.ModTime = time.Unix(1, 0)
			_, err := io.Copy(w, in)
			return errors.Join(err, w.Close())
		}},
		spindle: func(t *sched.Task) error { return gzip(t.Context(), out, in) },
		result:  func() string { return fmt.Sprint(out.Sum32()) },
	}, err
}

type gzipBlock struct {
	dictionary []byte // the end of the block before
	text       []byte
	last       bool
	packed     bytes.Buffer
}

// gzip compresses the blocks of a stream in parallel, and writes them in order.
func gzip(ctx context.Context, out io.Writer, in io.Reader) error {
	free := sync.Pool{New: func() any { return &gzipBlock{text: make([]byte, gzipBlockSize)} }}
	var checksum, size uint32
	var readErr error
	blocks := func(yield func(*gzipBlock) bool) {
		var tail []byte
		for {
			b := free.Get().(*gzipBlock)
			n, err := io.ReadFull(in, b.text)
			b.text, b.last = b.text[:n], err != nil
			if !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
				readErr = err
			}
			checksum, size = crc32.Update(checksum, crc32.IEEETable, b.text), size+uint32(n)
			b.dictionary = append(b.dictionary[:0], tail...)
			tail = append(tail[:0], b.text[max(0, n-gzipDictionarySize):]...)
			if !yield(b) || err != nil {
				return
			}
		}
	}
	compressors := sched.Local[*flate.Writer]{New: func() *flate.Writer {
		w, _ := flate.NewWriterDict(nil, flate.DefaultCompression, nil) // only a bad level fails
		return w
	}}
	compress := func(_ context.Context, b *gzipBlock) (_ *gzipBlock, err error) {
		compressors.With(func(own **flate.Writer) {
			w := *own
			w.ResetDict(&b.packed, b.dictionary)
			_, err = w.Write(b.text)
			if err = errors.Join(err, w.Flush()); b.last {
				err = errors.Join(err, w.Close())
			}
		})
		return b, err
	}

	if _, err := out.Write([]byte{0x1f, 0x8b, 8, 0, 1, 0, 0, 0, 0, 255}); err != nil { // RFC 1952's header
		return err
	}
	for b, err := range par.TryMapSeq(ctx, blocks, compress) {
		if err != nil {
			return err
		}
		if _, err := b.packed.WriteTo(out); err != nil {
			return err
		}
		free.Put(b)
	}
	return errors.Join(readErr, binary.Write(out, binary.LittleEndian, []uint32{checksum, size}))
}
