package gobuild

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestParseSplitsACommandAsGoDoes(t *testing.T) {
	for command, want := range map[string]string{
		"go run . -n 3 x.go":                             " [] [.] [-n 3 x.go]",
		"go run -tags a -race a.go b.go c":               " [-tags=a -race] [a.go b.go] [c]",
		"/usr/bin/go -C dir run ./cmd/x":                 "dir [] [./cmd/x] []",
		"go test -run X":                                 " [] [] [-test.run=X]",
		"go test -v ./pkg -bench=. -benchtime 2s -short": " [] [./pkg] [-test.v -test.bench=. -test.benchtime=2s -test.short]",
		"go test . -size 3 -args -v x":                   " [] [.] [-size 3 -v x]",
	} {
		c, err := Parse(strings.Fields(command))
		require.NoError(t, err)
		require.Equal(t, want, fmt.Sprint(c.dir, " ", c.flags, c.packages, c.args), command)
	}
	for _, other := range []string{"./program run", "go vet", "go"} {
		c, err := Parse(strings.Fields(other))
		require.NoError(t, err)
		require.Nil(t, c)
	}
	for command, message := range map[string]string{"go run": "needs a package", "go test -run": "needs a value", "go test -cpu 1,2": "drop -cpu"} {
		_, err := Parse(strings.Fields(command))
		require.ErrorContains(t, err, message)
	}
}
