package counters_test

import (
	"fmt"
	"log"
	"time"

	"github.com/spindle/spindle/counters"
)

func ExampleNewCount() {
	parsed := counters.Must(counters.NewCount("parsed", "bytes", "Input that has been parsed."))
	defer parsed.Remove()

	parsed.Add(100) // warming up
	before := counters.Read()
	parsed.Add(4096)

	phase, err := counters.Read().Since(before).Value("/user/parsed")
	if err != nil {
		log.Print(err)
	}
	fmt.Println(phase, "of", parsed.Value())
	// Output: 4096 of 4196
}

func ExampleNewTimer() {
	queries := counters.Must(counters.NewTimer("db/query", "Time of each query."))
	defer queries.Remove()

	queries.Record(2 * time.Millisecond)
	queries.Record(6 * time.Millisecond)

	average, err := counters.Read().Value("/user/db/query/average")
	if err != nil {
		log.Print(err)
	}
	fmt.Println(time.Duration(average))
	// Output: 4ms
}
