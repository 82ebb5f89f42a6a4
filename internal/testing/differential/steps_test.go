package differential

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"runtime"
	"sync"
	"time"
)

// A step is a program, or a piece of one. Its result depends on x and on its context's value alone.
// All that it waits at is made anew in each run, so steps can be nested and repeated without deadlock.
// Steps share plain variables, which makes the race detector check each ordering that Spindle promises.
type step struct {
	text string
	run  func(s scope, x uint64) uint64
}

type valueKey struct{}

// mix combines two values. Their order matters, and so does each bit.
func mix(a, b uint64) uint64 {
	x := (a*31 + b + 1) * 0x9e3779b97f4a7c15
	return x ^ x>>29
}

const nap = 50 * time.Microsecond

var leaves = []step{
	{"value", func(s scope, x uint64) uint64 { return mix(x, s.ctx.Value(valueKey{}).(uint64)) }},
	{"compute", func(_ scope, x uint64) uint64 {
		for range 1 << (x % 16) {
			x = mix(x, 1)
		}
		return x
	}},
	{"Gosched", func(_ scope, x uint64) uint64 {
		runtime.Gosched()
		return mix(x, 2)
	}},
	{"time.Sleep", func(_ scope, x uint64) uint64 {
		time.Sleep(nap)
		return mix(x, 3)
	}},
	{"sched.Sleep", func(s scope, x uint64) uint64 {
		s.sleep(nap)
		return mix(x, 4)
	}},
	{"timeout", func(s scope, x uint64) uint64 {
		ctx, cancel := context.WithTimeout(s.ctx, nap)
		defer cancel()
		<-ctx.Done()
		return mix(x, uint64(len(ctx.Err().Error())))
	}},
	{"GC", func(_ scope, x uint64) uint64 {
		if x%16 == 0 {
			runtime.GC()
		}
		return mix(x, 5)
	}},
}

// A construct makes a step that runs about size leaves.
type construct struct {
	name string
	pull bool
	make func(g *generator, size int) step
}

var constructs = []construct{
	{"sequence", false, (*generator).sequence},
	{"parallel", false, (*generator).parallel},
	{"mutex", false, (*generator).mutex},
	{"rwmutex", false, (*generator).rwMutex},
	{"once", false, (*generator).once},
	{"barrier", false, (*generator).barrier},
	{"pipeline", false, (*generator).pipeline},
	{"collector", false, (*generator).collector},
	{"search", false, (*generator).search},
	{"limited", false, (*generator).limited},
	{"failing", false, (*generator).failing},
	{"stream", false, (*generator).stream},
	{"blocking", false, (*generator).blocking},
	{"pull", true, (*generator).pull},
}

type generator struct {
	*rand.Rand
	leaves     []step
	constructs []construct
}

func newGenerator(seed int, pull bool) *generator {
	g := &generator{Rand: rand.New(rand.NewPCG(uint64(seed), 0)), leaves: leaves}
	for _, c := range constructs {
		if pull || !c.pull {
			g.constructs = append(g.constructs, c)
		}
	}
	return g
}

func generate(seed int, pull bool) step { return newGenerator(seed, pull).step(48) }

func pick[T any](g *generator, from ...[]T) T {
	list := from[g.IntN(len(from))]
	return list[g.IntN(len(list))]
}

func (g *generator) step(size int) step {
	if size <= 1 {
		return pick(g, g.leaves)
	}
	c := pick(g, g.constructs)
	made := c.make(g, size)
	return step{c.name + "(" + made.text + ")", made.run}
}

// repeated chooses how often to run a step, mostly a few times but now and then more often than there are workers.
func (g *generator) repeated(size int) (int, step) {
	n := 2 + g.IntN(3)
	if g.IntN(5) == 0 {
		n += g.IntN(size + 1)
	}
	return n, g.step(size / n)
}

func describe(parts ...any) string {
	text := fmt.Sprintln(parts...)
	return text[:len(text)-1]
}

// gather runs n parts in a form, and combines their results in order.
func gather(s scope, f form, n int, x uint64, body func(s scope, i int, x uint64) uint64) uint64 {
	results := make([]uint64, n)
	f.run(s, n, func(s scope, i int) { results[i] = body(s, i, mix(x, uint64(i))) })
	var all uint64
	for _, r := range results {
		all = mix(all, r)
	}
	return all
}

func (g *generator) sequence(size int) step {
	first, second := g.step(size/2), g.step(size/2)
	return step{describe(first.text, second.text), func(s scope, x uint64) uint64 {
		x = first.run(s, x)
		return second.run(s.with(context.WithValue(s.ctx, valueKey{}, x)), x)
	}}
}

func (g *generator) parallel(size int) step {
	f, n := pick(g, spawns, loops), 2+g.IntN(4)
	steps, texts := make([]step, n), []any{f.name}
	for i := range steps {
		steps[i] = g.step(size / n)
		texts = append(texts, steps[i].text)
	}
	return step{describe(texts...), func(s scope, x uint64) uint64 {
		return gather(s, f, n, x, func(s scope, i int, x uint64) uint64 { return steps[i].run(s, x) })
	}}
}

// mutex holds a lock across a step: a worker that ran a sibling while it waited there would deadlock.
func (g *generator) mutex(size int) step {
	f, own := pick(g, spawns, loops), g.IntN(3) == 0
	n, inner := g.repeated(size)
	return step{describe(f.name, n, own, inner.text), func(s scope, x uint64) (sum uint64) {
		mu := s.newMutex(own)
		f.run(s, n, func(s scope, i int) {
			mu.Lock()
			defer mu.Unlock()
			before := sum
			sum = before + inner.run(s, mix(x, uint64(i)))
		})
		return sum
	}}
}

func (g *generator) rwMutex(size int) step {
	f := pick(g, spawns, loops)
	n, inner := g.repeated(size)
	return step{describe(f.name, n, inner.text), func(s scope, x uint64) uint64 {
		var mu sync.RWMutex
		var begun, ended uint64
		return gather(s, f, n, x, func(s scope, i int, x uint64) uint64 {
			if i%2 == 0 {
				mu.RLock()
				defer mu.RUnlock()
				return inner.run(s, x) + begun - ended
			}
			mu.Lock()
			defer mu.Unlock()
			begun++
			x = inner.run(s, x)
			ended++
			return x
		})
	}}
}

func (g *generator) once(size int) step {
	f, n, inner := pick(g, spawns, loops), 2+g.IntN(10), g.step(size/2)
	return step{describe(f.name, n, inner.text), func(s scope, x uint64) uint64 {
		var once sync.Once
		var value uint64
		return gather(s, f, n, x, func(s scope, _ int, _ uint64) uint64 {
			once.Do(func() { value = inner.run(s, x) })
			return value
		})
	}}
}

// barrier needs all its parts at once.
func (g *generator) barrier(size int) step {
	f := pick(g, spawns)
	n, inner := g.repeated(size)
	return step{describe(f.name, n, inner.text), func(s scope, x uint64) uint64 {
		arrival := sync.NewCond(new(sync.Mutex))
		arrived, values := 0, make([]uint64, n)
		return gather(s, f, n, x, func(s scope, i int, x uint64) uint64 {
			values[i] = inner.run(s, x)
			arrival.L.Lock()
			arrived++
			arrival.Broadcast()
			for arrived < n {
				arrival.Wait()
			}
			arrival.L.Unlock()
			return values[(i+1)%n]
		})
	}}
}

func (g *generator) pipeline(size int) step {
	f, stages, capacity := pick(g, spawns), 1+g.IntN(3), g.IntN(3)
	n, inner := g.repeated(size / stages)
	return step{describe(f.name, stages, capacity, n, inner.text), func(s scope, x uint64) (result uint64) {
		links := make([]chan uint64, stages+1)
		for i := range links {
			links[i] = make(chan uint64, capacity)
		}
		f.run(s, stages+2, func(s scope, i int) {
			switch i {
			case stages:
				for item := range n {
					links[0] <- mix(x, uint64(item))
				}
				close(links[0])
			case stages + 1:
				for v := range links[stages] {
					result = mix(result, v)
				}
			default:
				for v := range links[i] {
					links[i+1] <- inner.run(s, v)
				}
				close(links[i+1])
			}
		})
		return result
	}}
}

// collector has parts block on a channel whose reader is outside their loop.
func (g *generator) collector(size int) step {
	outer, f := pick(g, spawns), pick(g, spawns, loops)
	n, inner := g.repeated(size)
	return step{describe(outer.name, f.name, n, inner.text), func(s scope, x uint64) (sum uint64) {
		values := make(chan uint64)
		sending, finish := context.WithCancel(s.ctx)
		defer finish()
		outer.run(s, 2, func(s scope, role int) {
			if role == 0 {
				f.run(s, n, func(s scope, i int) { values <- inner.run(s, mix(x, uint64(i))) })
				finish()
				return
			}
			for {
				select {
				case v := <-values:
					sum += v
				case <-sending.Done():
					return
				}
			}
		})
		return sum
	}}
}

// A found is an error that carries a result.
type found uint64

func (f found) Error() string { return fmt.Sprint("found ", uint64(f)) }

func foundIn(err error) uint64 {
	f, ok := errors.AsType[found](err)
	if !ok {
		panic(fmt.Sprint("the first error was lost: got ", err))
	}
	return uint64(f)
}

// search is a group whose last function wins, while the first computes until then, and the others block.
func (g *generator) search(size int) step {
	n, inner := 2+g.IntN(10), g.step(size/2)
	return step{describe(n, inner.text), func(s scope, x uint64) uint64 {
		return foundIn(s.group(n, n, func(ctx context.Context, i int) error {
			if i == n-1 {
				return found(inner.run(s, x))
			}
			// Gosched spares the others a wait for preemption, and still never blocks.
			for i == 0 && ctx.Err() == nil {
				runtime.Gosched()
			}
			<-ctx.Done()
			return ctx.Err()
		}))
	}}
}

func (g *generator) limited(size int) step {
	limit := 1 + g.IntN(3)
	n, inner := g.repeated(size)
	f := form{spindle: func(s scope, n int, body part) {
		running := make(chan struct{}, limit)
		must(s.group(n, limit, func(_ context.Context, i int) error {
			select {
			case running <- struct{}{}:
			default:
				return errors.New("the group is over its limit")
			}
			body(s, i)
			<-running
			return nil
		}))
	}}
	return step{describe(limit, n, inner.text), func(s scope, x uint64) uint64 {
		return gather(s, f, n, x, func(s scope, _ int, x uint64) uint64 { return inner.run(s, x) })
	}}
}

// failing is a loop in which one index fails. No body may outlive it.
func (g *generator) failing(size int) step {
	n, inner := g.repeated(size)
	bad := g.IntN(n)
	return step{describe(bad, n, inner.text), func(s scope, x uint64) uint64 {
		running := make([]uint64, n)
		x = foundIn(s.tryFor(n, func(_ context.Context, i int) error {
			running[i]++
			result := inner.run(s, mix(x, uint64(i)))
			if running[i]--; i == bad {
				return found(result)
			}
			return nil
		}))
		for _, r := range running {
			x += r
		}
		return x
	}}
}

// stream maps a sequence, and may leave before its end.
func (g *generator) stream(size int) step {
	n, inner := g.repeated(size)
	unread, consumer := g.IntN(3), pick(g, g.leaves)
	return step{describe(n, unread, inner.text, consumer.text), func(s scope, x uint64) (result uint64) {
		read := 0
		for v, err := range s.mapSeq(upTo(n+unread), func(i int) uint64 { return inner.run(s, mix(x, uint64(i))) }) {
			must(err)
			result = consumer.run(s, mix(result, v))
			if read++; unread > 0 && read == n {
				break
			}
		}
		return result
	}}
}

func (g *generator) blocking(size int) step {
	inner := g.step(size / 2)
	return step{inner.text, func(s scope, x uint64) uint64 {
		s.blocking(func() { x = inner.run(s, x) })
		return x
	}}
}

// pull runs a step inside an iterator, which is made in one place, advanced in others, and stopped early.
func (g *generator) pull(size int) step {
	f, own := pick(g, spawns, loops), g.IntN(2) == 0
	n, inner := g.repeated(size)
	return step{describe(f.name, n, own, inner.text), func(s scope, x uint64) (result uint64) {
		next, stop := iter.Pull(func(yield func(uint64) bool) {
			for v := x; yield(v); v = inner.run(s, v) {
				continue
			}
		})
		defer stop()
		result, _ = next()
		mu := s.newMutex(own)
		f.run(s, n, func(scope, int) {
			mu.Lock()
			defer mu.Unlock()
			v, _ := next()
			result = mix(result, v)
		})
		return result
	}}
}
