package gobuild

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// The flags of go run and go test, as "go help build" and "go help testflag" list them.
const (
	buildValues   = "C asmflags buildmode compiler covermode coverpkg exec gccgoflags gcflags installsuffix ldflags mod modfile overlay p pgo pkgdir tags toolexec vet"
	buildSwitches = "a asan buildvcs cover json linkshared modcacherw msan race trimpath work x"
	testValues    = "bench benchtime blockprofile blockprofilerate count coverprofile cpu cpuprofile fuzz fuzzminimizetime fuzztime list " +
		"memprofile memprofilerate mutexprofile mutexprofilefraction outputdir parallel run shuffle skip timeout trace"
	testSwitches = "artifacts benchmem failfast fullpath short v"
)

func among(names, name string) bool { return slices.Contains(strings.Fields(names), name) }

// A Command is a go run or a go test, taken apart.
type Command struct {
	tool, dir        string
	test             bool
	flags            []string // for the build, but for the next two
	ldflags, overlay string
	packages         []string
	args             []string // for the program
}

// Parse returns nil for a command that is neither go run nor go test.
func Parse(words []string) (*Command, error) {
	if strings.TrimSuffix(filepath.Base(words[0]), ".exe") != "go" {
		return nil, nil
	}
	c, rest := &Command{tool: words[0]}, words[1:]
	if len(rest) > 1 && rest[0] == "-C" {
		c.dir, rest = rest[1], rest[2:]
	} else if len(rest) > 0 && strings.HasPrefix(rest[0], "-C=") {
		c.dir, rest = rest[0][len("-C="):], rest[1:]
	}
	if len(rest) == 0 || rest[0] != "run" && rest[0] != "test" {
		return nil, nil
	}
	c.test, rest = rest[0] == "test", rest[1:]
	for len(rest) > 0 {
		var err error
		if rest, err = c.take(rest); err != nil {
			return nil, err
		}
	}
	if len(c.packages) == 0 && !c.test {
		return nil, errors.New(`go run needs a package, such as "."`)
	}
	return c, nil
}

// take takes one flag or package from the front.
func (c *Command) take(words []string) (rest []string, err error) {
	word, rest := words[0], words[1:]
	if !strings.HasPrefix(word, "-") {
		c.packages = append(c.packages, word)
		moreFiles := strings.HasSuffix(word, ".go") && len(rest) > 0 && strings.HasSuffix(rest[0], ".go")
		if !c.test && !moreFiles {
			c.args, rest = rest, nil
		}
		return rest, nil
	}
	name, value, hasValue := strings.Cut(strings.TrimLeft(word, "-"), "=")
	if c.test {
		name = strings.TrimPrefix(name, "test.")
	}
	forTest := c.test && among(testValues+" "+testSwitches, name)
	known := forTest || among(buildValues+" "+buildSwitches, name) || !c.test
	needsValue := among(buildValues, name) || forTest && among(testValues, name)
	if !known && len(rest) > 0 && !hasValue && !strings.HasPrefix(rest[0], "-") && name != "args" {
		c.args = append(c.args, word, rest[0]) // go test gives an unknown flag the next word too
		return rest[1:], nil
	}
	if needsValue && !hasValue {
		if len(rest) == 0 {
			return nil, fmt.Errorf("the flag %s needs a value", word)
		}
		value, hasValue, rest = rest[0], true, rest[1:]
	}
	flag := name
	if hasValue {
		flag += "=" + value
	}
	switch {
	case c.test && name == "args":
		c.args, rest = append(c.args, rest...), nil
	case !known:
		c.args = append(c.args, word)
	case name == "exec", forTest && among("cpu fuzz trace cpuprofile", name):
		return nil, fmt.Errorf("drop -%s: scale itself runs and traces the program, and chooses its CPUs", name)
	case forTest:
		c.args = append(c.args, "-test."+flag)
	case name == "C":
		c.dir = value
	case name == "ldflags":
		c.ldflags = value
	case name == "overlay":
		c.overlay = value
	case name != "vet" && name != "json":
		c.flags = append(c.flags, "-"+flag)
	}
	return rest, nil
}
