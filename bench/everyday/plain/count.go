package plain

import (
	"context"
	"hash/maphash"
	"os"
	"runtime"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/sync/errgroup"
)

// A Shard holds the counts of some of the words.
type Shard struct {
	mu     sync.Mutex
	Counts map[string]int
}

// Count counts the words in files.
func Count(ctx context.Context, paths []string) ([]Shard, error) {
	seed, shards := maphash.MakeSeed(), make([]Shard, 256)
	for i := range shards {
		shards[i].Counts = map[string]int{}
	}
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(runtime.GOMAXPROCS(0))
	for _, path := range paths {
		g.Go(func() error {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			text, err := os.ReadFile(path)
			for word := range strings.FieldsFuncSeq(strings.ToLower(string(text)), isSeparator) {
				s := &shards[maphash.String(seed, word)%uint64(len(shards))]
				s.mu.Lock()
				s.Counts[word]++
				s.mu.Unlock()
			}
			return err
		})
	}
	return shards, g.Wait()
}

func isSeparator(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsMark(r) }
