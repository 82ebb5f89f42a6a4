package machine

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// MaxCPUs is the most that Linux can be built for.
const MaxCPUs = 8192

// ParseList parses a list such as 0,2,4-7, and keeps its order.
func ParseList(content string) (numbers []int, err error) {
	for item := range strings.SplitSeq(content, ",") {
		from, to, isRange := strings.Cut(strings.TrimSpace(item), "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.ParseUint(from, 10, 16)
		last, lastErr := strconv.ParseUint(to, 10, 16)
		if firstErr != nil || lastErr != nil || first > last || last >= MaxCPUs {
			return nil, fmt.Errorf("%s is not a number from 0 to %d, nor a rising range of them", quote(item), MaxCPUs-1)
		}
		for n := first; n <= last; n++ {
			numbers = append(numbers, int(n))
		}
		if len(numbers) > MaxCPUs {
			return nil, fmt.Errorf("the list has more than %d numbers", MaxCPUs)
		}
	}
	return numbers, nil
}

// parseMask parses 32-bit hexadecimal words, the highest first.
func parseMask(content string) (numbers []int, err error) {
	words := strings.Split(content, ",")
	slices.Reverse(words)
	for i, word := range words {
		bits, err := strconv.ParseUint(word, 16, 32)
		if err != nil || i >= MaxCPUs/32 {
			return nil, fmt.Errorf("%s is not a mask of up to %d CPUs", quote(content), MaxCPUs)
		}
		for n := 32 * i; bits != 0; n, bits = n+1, bits>>1 {
			if bits&1 != 0 {
				numbers = append(numbers, n)
			}
		}
	}
	return numbers, nil
}

// FormatList writes sorted numbers as the kernel does.
func FormatList(numbers []int) string {
	var items []string
	for i := 0; i < len(numbers); i++ {
		item := strconv.Itoa(numbers[i])
		first := i
		for i+1 < len(numbers) && numbers[i+1] == numbers[i]+1 {
			i++
		}
		if i > first {
			item += "-" + strconv.Itoa(numbers[i])
		}
		items = append(items, item)
	}
	return strings.Join(items, ",")
}
