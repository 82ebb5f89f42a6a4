package config

import (
	"flag"
	"fmt"
	"io"
	"strings"
)

// printUsage prints the set's usage with Spindle's flags after the program's, each
// under one name.
func printUsage(fs *flag.FlagSet) {
	sorter := &usageSorter{set: fs, out: fs.Output(), held: map[*setting]string{}}
	fs.SetOutput(sorter)
	defer fs.SetOutput(sorter.out)
	if fs.Usage != nil {
		fs.Usage()
	} else {
		fs.PrintDefaults()
	}
	if len(sorter.held) == 0 {
		return
	}
	text := "\nSpindle's flags, each also accepted as --hpx:NAME, and as SPINDLE_NAME in the environment:\n"
	for _, s := range table {
		text += sorter.held[s]
	}
	_, _ = fmt.Fprint(sorter.out, text) // as in package flag
}

// A usageSorter holds back the entries of Spindle's flags. PrintDefaults writes
// each entry in one call, and any other text passes.
type usageSorter struct {
	set  *flag.FlagSet
	out  io.Writer
	held map[*setting]string
}

func (u *usageSorter) Write(text []byte) (int, error) {
	entry := string(text)
	name, isEntry := strings.CutPrefix(entry, "  -")
	if end := strings.IndexAny(name, " \n"); isEntry && end > 0 && strings.Count(entry, "\n") == 2 {
		if defined := u.set.Lookup(name[:end]); defined != nil {
			if v, ours := defined.Value.(*flagValue); ours {
				u.hold(v, entry)
				return len(text), nil
			}
		}
	}
	return u.out.Write(text)
}

// hold keeps an alias only where the program has taken the plain name.
func (u *usageSorter) hold(v *flagValue, entry string) {
	if v.name == v.setting.name || u.held[v.setting] == "" {
		u.held[v.setting] = entry
	}
}
