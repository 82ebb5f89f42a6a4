package config

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/spindle/spindle/internal/text"
)

// checkSomethingToPrint refuses a flag that would have no effect, as HPX does. A
// variable is let be, since it may be set for a whole shell.
func (s *Settings) checkSomethingToPrint(all keys, flags []assignment) (err error) {
	for _, a := range flags {
		switch {
		case s.Print.Wanted() || a.name == printCounters: // which may have switched printing off
			return nil
		case all.find(a.name).needsCounters && err == nil:
			err = fmt.Errorf("%s: no counter was asked for; add --print-counters or --print-counter=NAME", a.source)
		}
	}
	return err
}

// checkOutputs refuses an output whose file another setting or an argument names too.
func (s *Settings) checkOutputs(all keys, arguments []string) error {
	var files [][2]string // the key and the path of each
	for _, k := range all {
		unused := k.name == destination && (!s.Print.Wanted() || s.Print.Locally)
		if value := k.get(); value != nil && k.isPath(value[0]) && !unused {
			files = append(files, [2]string{k.name, value[0]})
		}
	}
	for _, output := range files {
		name, path := output[0], output[1]
		if name != "timeline" && name != destination {
			continue
		}
		refuse := func(rival string) error {
			return s.Blame(name, fmt.Errorf("%s is also %s, and would be spoilt; give %s a file of its own", text.Quote(path), rival, name))
		}
		for _, other := range files {
			if other != output && sameFile(path, other[1]) {
				return refuse("the file of " + other[0])
			}
		}
		for _, argument := range arguments {
			if sameFile(path, argument) {
				return refuse("an argument of the program")
			}
		}
	}
	return nil
}

// sameFile reports whether two paths lead to one regular file, or will once it is made.
func sameFile(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	if firstErr == nil || secondErr == nil {
		return firstErr == nil && first.Mode().IsRegular() && os.SameFile(first, second)
	}
	first, _ = os.Stat(filepath.Dir(a))
	second, _ = os.Stat(filepath.Dir(b))
	return filepath.Base(a) == filepath.Base(b) && os.SameFile(first, second)
}
