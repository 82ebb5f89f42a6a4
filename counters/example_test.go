package counters_test

import (
	"fmt"
	"log"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/lock"
)

func ExampleSnapshot_Since() {
	cache := lock.NewMutex("cache")
	entries := map[int]int{}

	before := counters.Read()
	for i := range 3 {
		cache.Lock()
		entries[i] = i * i
		cache.Unlock()
	}
	phase := counters.Read().Since(before)

	acquired, err := phase.Value("/locks/count/acquired@cache")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(entries), "entries,", acquired, "acquisitions")
	// Output: 3 entries, 3 acquisitions
}

func ExampleSnapshot_Select() {
	uses := map[string]int{}
	for _, name := range []string{"shard 0", "shard 1", "index"} {
		mu := lock.NewMutex(name)
		mu.Lock()
		uses[name]++
		mu.Unlock()
	}

	samples, err := counters.Read().Select("/locks/time/wait@shard *")
	if err != nil {
		log.Fatal(err)
	}
	for _, sample := range samples {
		fmt.Println(sample.Name, sample.Value, sample.Unit)
	}
	// Output:
	// /locks{locality#0/total}/time/wait@shard 0 0 ns
	// /locks{locality#0/total}/time/wait@shard 1 0 ns
}
