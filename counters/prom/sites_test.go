package prom

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestASiteIsALabelOfItsOwn(t *testing.T) {
	const name = `/locks{locality#0/total/total}/sites/wait@look at\, this at tree.go:42`
	require.Equal(t, []string{"look at, this", "tree.go:42"}, family{labels: byLockSite.labels}.labelValues(name))
	require.Equal(t, []string{"look at, this at tree.go:42"}, family{labels: byLock.labels}.labelValues(name))
}
