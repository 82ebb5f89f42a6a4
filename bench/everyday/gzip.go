package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"go/build"
	"io"
	"os"
	"path/filepath"
	"runtime"

	"github.com/klauspost/pgzip"

	"github.com/spindle/spindle/examples/pargzip/blockgzip"
)

const gzipInput = 16 << 20

// goSource returns the first gzipInput bytes of Go's own source.
func goSource() (text []byte) {
	paths, err := filepath.Glob(filepath.Join(build.Default.GOROOT, "src", "*", "*.go"))
	must(err)
	deeper, err := filepath.Glob(filepath.Join(build.Default.GOROOT, "src", "*", "*", "*.go"))
	must(err)
	for _, path := range append(paths, deeper...) {
		file, err := os.ReadFile(path)
		must(err)
		if text = append(text, file...); len(text) >= gzipInput {
			break
		}
	}
	expect("bytes of Go's source", min(len(text), gzipInput), gzipInput)
	return text[:gzipInput]
}

// compareGzip gives both the same compressor, level, block size and dictionary size.
func compareGzip(ctx context.Context, workers int) {
	text := goSource()
	input := func() io.Reader { return struct{ io.Reader }{bytes.NewReader(text)} } // as from a file, without WriteTo
	ours := func(out io.Writer) { must(blockgzip.Compress(ctx, out, input())) }
	theirs := func(out io.Writer) {
		w := pgzip.NewWriter(out)
		_, err := io.Copy(w, input())
		must(err)
		must(w.Close())
	}
	// checked unpacks one output, and has the timed runs give the same.
	checked := func(compress func(io.Writer)) (run func(), size int) {
		var want, got bytes.Buffer
		compress(&want)
		r, err := gzip.NewReader(bytes.NewReader(want.Bytes()))
		must(err)
		unpacked, err := io.ReadAll(r)
		must(err)
		expect("the round trip is exact", bytes.Equal(unpacked, text), true)
		got.Grow(want.Len())
		return func() {
			got.Reset()
			compress(&got)
			expect("the output repeats", bytes.Equal(got.Bytes(), want.Bytes()), true)
		}, want.Len()
	}
	runOurs, ourSize := checked(ours)
	runTheirs, theirSize := checked(theirs)
	compare("gzip, 16 MiB", workers, *rounds, 1, runOurs, contender{"pgzip", runTheirs})
	once, tenfold := peakHeap(ctx, text[:gzipInput/2], 1), peakHeap(ctx, text[:gzipInput/2], 10)
	fmt.Printf("%-22s workers=%d output %.4f of pgzip's; peak heap %.1f MiB for 8 MiB, %.1f MiB for 80 MiB\n",
		"gzip", workers, float64(ourSize)/float64(theirSize), once, tenfold)
}

// peakHeap returns by how many MiB the heap, garbage included, grows while copies of text are compressed.
func peakHeap(ctx context.Context, text []byte, copies int) float64 {
	var inputs []io.Reader
	for range copies {
		inputs = append(inputs, bytes.NewReader(text))
	}
	runtime.GC()
	runtime.GC() // the second empties the pools
	var before, peak heapWatcher
	before.look()
	must(blockgzip.Compress(ctx, &peak, io.MultiReader(inputs...)))
	runtime.KeepAlive(text)
	return float64(peak-before) / (1 << 20)
}

// A heapWatcher is the largest heap at any Write.
type heapWatcher int64

func (h *heapWatcher) look() {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	*h = max(*h, heapWatcher(stats.HeapAlloc))
}

func (h *heapWatcher) Write(p []byte) (int, error) {
	h.look()
	return len(p), nil
}
