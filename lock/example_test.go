package lock_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/spindle/spindle/lock"
	"github.com/spindle/spindle/sched"
)

// Eight tasks meet on two workers, because a task that waits holds none.
func ExampleBarrier() {
	rt, err := sched.New(sched.Workers(2))
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close()

	var squares, neighbours [8]int
	written := lock.NewBarrier(len(squares))
	err = rt.Run(context.Background(), func(root *sched.Task) error {
		for i := range squares {
			root.Apply(func(t *sched.Task) {
				squares[i] = i * i
				if written.Wait(t.Context()) == nil {
					neighbours[i] = squares[(i+1)%len(squares)]
				}
			})
		}
		return nil
	})
	fmt.Println(neighbours, err)
	// Output: [1 4 9 16 25 36 49 0] <nil>
}

func ExampleMutex_LockContext() {
	mu := lock.NewMutex("printer")
	mu.Lock()
	defer mu.Unlock()

	ctx, cancel := context.WithTimeout(context.Background(), time.Millisecond)
	defer cancel()
	fmt.Println(mu.LockContext(ctx))
	// Output: context deadline exceeded
}

func ExampleRWMutex() {
	var mu lock.RWMutex
	mu.SetName("prices") // reports as /locks/time/wait@prices, and so on

	mu.RLock()
	fmt.Println("another reader:", mu.TryRLock())
	fmt.Println("a writer:", mu.TryLock())
	mu.RUnlock()
	mu.RUnlock()
	// Output:
	// another reader: true
	// a writer: false
}

func ExampleSemaphore() {
	ctx := context.Background()
	megabytes := lock.NewSemaphore(10)
	jobs := []int64{6, 3, 25, 8}
	var running lock.WaitGroup
	for _, size := range jobs {
		if megabytes.Acquire(ctx, size) != nil {
			fmt.Println("too large:", size)
			continue
		}
		running.Go(func() {
			defer megabytes.Release(size)
			clear(make([]byte, size<<20))
		})
	}
	running.Wait()
	fmt.Println("all given back:", megabytes.TryAcquire(10))
	// Output:
	// too large: 25
	// all given back: true
}

func ExampleCond() {
	var mu lock.Mutex
	changed, answer := lock.NewCond(&mu), 0
	go func() {
		mu.Lock()
		defer mu.Unlock()
		answer = 42
		changed.Signal()
	}()

	mu.Lock()
	defer mu.Unlock()
	for answer == 0 {
		changed.Wait()
	}
	fmt.Println(answer)
	// Output: 42
}

func ExampleOnceValue() {
	primes := lock.OnceValue(func() []int {
		fmt.Println("computing")
		return []int{2, 3, 5, 7}
	})
	fmt.Println(len(primes()), primes()[3])
	// Output:
	// computing
	// 4 7
}

func ExampleLatch() {
	var replicas [3]string
	loaded := lock.NewLatch(len(replicas))
	for i := range replicas {
		go func() {
			replicas[i] = "up"
			loaded.CountDown()
		}()
	}
	err := loaded.Wait(context.Background())
	fmt.Println(replicas, err)
	// Output: [up up up] <nil>
}

func ExampleChan() {
	ctx := context.Background()
	squares := lock.NewChan[int](2)
	go func() {
		defer squares.Close()
		for n := 1; n <= 3 && squares.Send(ctx, n*n) == nil; {
			n++
		}
	}()
	for square := range squares.All(ctx) {
		fmt.Println(square)
	}
	// Output:
	// 1
	// 4
	// 9
}

func ExampleEvent_Done() {
	loaded := lock.NewEvent("loaded")
	go loaded.Set()
	select {
	case <-loaded.Done():
		fmt.Println("loaded")
	case <-time.After(time.Minute):
		fmt.Println("gave up")
	}
	// Output: loaded
}
