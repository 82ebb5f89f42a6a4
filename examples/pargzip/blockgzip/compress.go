// Package blockgzip writes one gzip stream, whose blocks it compresses in parallel.
package blockgzip

import (
	"bytes"
	"context"
	"encoding/binary"
	"hash/crc32"
	"io"
	"sync"

	"github.com/klauspost/compress/flate"

	"github.com/spindle/spindle/sched/par"
)

const (
	blockSize = 1 << 20
	tailSize  = 16 << 10 // of the block before, as a dictionary
	header    = "\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\xff"
	lastBlock = "\x03\x00" // empty
)

type block struct {
	tail        []byte
	raw, packed bytes.Buffer
}

var (
	blocks      = sync.Pool{New: func() any { return new(block) }}
	compressors = sync.Pool{New: func() any { w, _ := flate.NewWriter(nil, flate.DefaultCompression); return w }}
)

// Compress copies in to out, compressed.
func Compress(ctx context.Context, out io.Writer, in io.Reader) error {
	var sum, size uint32
	read := par.Source("read", func(yield func(*block, error) bool) {
		for tail := []byte(nil); ; {
			b, _ := blocks.Get().(*block)
			b.raw.Reset()
			b.raw.Grow(blockSize + bytes.MinRead)
			n, err := b.raw.ReadFrom(io.LimitReader(in, blockSize))
			b.tail = append(b.tail[:0], tail...)
			tail = append(tail[:0], b.raw.Bytes()[max(n-tailSize, 0):]...)
			sum, size = crc32.Update(sum, crc32.IEEETable, b.raw.Bytes()), size+uint32(n)
			if !yield(b, err) || n < blockSize {
				return
			}
		}
	})
	packed := par.Pipe(read, "compress", par.Parallel, func(_ context.Context, b *block) (*block, error) {
		w, _ := compressors.Get().(*flate.Writer)
		defer compressors.Put(w)
		b.packed.Reset()
		w.ResetDict(&b.packed, b.tail)
		_, _ = w.Write(b.raw.Bytes()) // Flush repeats any error
		return b, w.Flush()
	})
	written := par.Sink(packed, "write", par.SerialInOrder, func(_ context.Context, b *block) error {
		defer blocks.Put(b)
		_, err := b.packed.WriteTo(out)
		return err
	})
	if _, err := io.WriteString(out, header); err != nil {
		return err
	}
	if err := written.Run(ctx, 0); err != nil {
		return err
	}
	_, err := out.Write(binary.LittleEndian.AppendUint64([]byte(lastBlock), uint64(size)<<32|uint64(sum)))
	return err
}
