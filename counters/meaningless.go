package counters

import (
	"fmt"
	"slices"
	"strings"
)

const (
	neverStaged = "a queued task needs no stack, so none is staged"
	onlyNATS    = "the one transport is nats, whose figures --list-counters shows"
)

// meaningless lists HPX's types, by prefix, that have no meaning here.
var meaningless = []struct{ prefix, reason, nearest string }{
	{"/threads/count/instantaneous/staged", neverStaged, "/threads/count/instantaneous/pending"},
	{"/threads/count/stolen-from-staged", neverStaged, "/threads/count/stolen-from-pending"},
	{"/threads/count/stolen-to-staged", neverStaged, "/threads/count/stolen-to-pending"},
	{"/threads/wait-time/staged", neverStaged, "/threads/wait-time/pending"},
	{"/threads/count/instantaneous/terminated", "a finished task leaves nothing to recycle", "/threads/count/cumulative"},
	{"/threads/idle-loop-count", "idleness is timed, not tallied", "/threads/time/spinning"},
	{"/threads/busy-loop-count", "the scheduling loop keeps no tally", "/threads/count/cumulative-phases"},
	{"/threads/count/objects", "tasks have no objects of their own", "/runtime/count/goroutines"},
	{"/threads/count/stack-", "Go keeps the stacks", "/runtime/memory/stacks"},
	{"/threads/creation-idle-rate", "starting a task is not timed apart", "/threads/time/overhead/scheduling"},
	{"/threads/cleanup-idle-rate", "ending a task is not timed apart", "/threads/time/overhead/scheduling"},
	{"/runtime/count/component", "there are no components", "/runtime/count/goroutines"},
	{"/runtime/count/action-invocation", "an action is a task", "/threads/count/cumulative"},
	{"/runtime/count/remote-action-invocation", "an action is a task", "/threads/count/cumulative"},
	{"/parcels/", onlyNATS, "/parcels/count/nats/sent"},
	{"/messages/", onlyNATS, "/messages/count/nats/sent"},
	{"/data/", onlyNATS, "/data/count/nats/sent"},
	{"/serialize/", onlyNATS, "/serialize/count/nats/sent"},
}

func noSuchType(pattern string) error {
	for _, m := range meaningless {
		if strings.HasPrefix(pattern, m.prefix) {
			return fmt.Errorf("this type of HPX has no meaning here (%s); the nearest is %s", m.reason, m.nearest)
		}
	}
	folder := strings.TrimSuffix(pattern, "/") + "/"
	if slices.ContainsFunc(catalog, func(k *kind) bool { return strings.HasPrefix(k.name, folder) }) {
		return fmt.Errorf("there is no such type; %s* selects those below it, and the nearest is %s", folder, nearestType(pattern))
	}
	return fmt.Errorf("there is no such type; the nearest is %s", nearestType(pattern))
}
