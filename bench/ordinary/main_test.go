package main

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEachFormDoesAllItsWork(t *testing.T) {
	for _, r := range rows {
		for _, run := range []form{r.spindle, r.peer} {
			done, _, err := run(16)
			require.NoError(t, err, r.name)
			require.Equal(t, 16, done, r.name)
		}
	}
}
