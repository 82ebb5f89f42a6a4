package cluster

import (
	"context"

	"github.com/spindle/spindle/sched/cluster/internal/locality"
)

// Here returns the number of the caller's locality, from 0.
func Here(ctx context.Context) int { return locality.From(ctx).Mesh.Rank() }

// Size returns the number of localities that the job began with. It is 1 for a
// program that runs alone.
func Size(ctx context.Context) int { return locality.From(ctx).Mesh.Size() }
