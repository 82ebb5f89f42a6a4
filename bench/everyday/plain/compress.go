package plain

import (
	"bytes"
	"context"
	"encoding/binary"
	"hash/crc32"
	"io"
	"runtime"
	"sync"

	"github.com/klauspost/compress/flate"
	"golang.org/x/sync/errgroup"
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
	done        chan error
}

var (
	blocks      = sync.Pool{New: func() any { return new(block) }}
	compressors = sync.Pool{New: func() any { w, _ := flate.NewWriter(nil, flate.DefaultCompression); return w }}
)

// Compress copies in to out, compressed.
func Compress(ctx context.Context, out io.Writer, in io.Reader) error {
	if _, err := io.WriteString(out, header); err != nil {
		return err
	}
	var sum, size uint32
	g, ctx := errgroup.WithContext(ctx)
	inOrder := make(chan *block, 2*runtime.GOMAXPROCS(0))
	g.Go(func() error {
		defer close(inOrder)
		for tail := []byte(nil); ; {
			b, _ := blocks.Get().(*block)
			b.raw.Reset()
			b.raw.Grow(blockSize + bytes.MinRead)
			n, err := b.raw.ReadFrom(io.LimitReader(in, blockSize))
			b.tail, b.done = append(b.tail[:0], tail...), make(chan error, 1)
			tail = append(tail[:0], b.raw.Bytes()[max(n-tailSize, 0):]...)
			sum, size = crc32.Update(sum, crc32.IEEETable, b.raw.Bytes()), size+uint32(n)
			g.Go(func() error {
				w, _ := compressors.Get().(*flate.Writer)
				defer compressors.Put(w)
				b.packed.Reset()
				w.ResetDict(&b.packed, b.tail)
				_, _ = w.Write(b.raw.Bytes()) // Flush repeats any error
				b.done <- w.Flush()
				return nil
			})
			select {
			case inOrder <- b:
			case <-ctx.Done():
				return context.Cause(ctx)
			}
			if err != nil || n < blockSize {
				return err
			}
		}
	})
	g.Go(func() error {
		for b := range inOrder {
			if err := <-b.done; err != nil {
				return err
			}
			if _, err := b.packed.WriteTo(out); err != nil {
				return err
			}
			blocks.Put(b)
		}
		return nil
	})
	if err := g.Wait(); err != nil {
		return err
	}
	_, err := out.Write(binary.LittleEndian.AppendUint64([]byte(lastBlock), uint64(size)<<32|uint64(sum)))
	return err
}
