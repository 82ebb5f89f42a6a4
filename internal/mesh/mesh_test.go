package mesh_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/mesh"
	"github.com/spindle/spindle/internal/mesh/meshtest"
)

func TestEveryPairIsConnected(t *testing.T) {
	job := meshtest.Job(t, 3)
	got := make(chan int, 9)
	for _, m := range job {
		m.Handle(mesh.Actions, func(from int, message []byte) { got <- from * int(message[0]) })
	}
	for _, m := range job {
		for to := range job {
			require.NoError(t, m.Send(t.Context(), to, mesh.Actions, []byte{byte(to)}))
		}
	}
	sum := 0
	for range 9 {
		sum += <-got
	}
	require.Equal(t, 9, sum)
}
