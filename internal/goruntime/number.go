//go:build (amd64 || arm64 || 386) && !purego

package goruntime

// numberWord is the index in g of its number in stack traces. Prepare writes it.
var numberWord = notFound

// findNumber returns the first word of g that holds the number of each of several
// goroutines.
func findNumber() int {
	var ruledOut [gWords]bool
	for range 4 {
		done := make(chan struct{})
		go func() {
			defer close(done)
			g, number := getg(), numberIn(traceHeader())
			for i := range gWords {
				ruledOut[i] = ruledOut[i] || uint64(g[i]) != number
			}
		}()
		<-done
	}
	for i, out := range ruledOut {
		if !out {
			return i
		}
	}
	return notFound
}

func ownNumber() uint64 {
	if numberWord == notFound {
		return numberIn(traceHeader())
	}
	return uint64(getg()[numberWord])
}
