package prom

import (
	"path"
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/spindle/spindle/counters"
)

const (
	localityLabel = "locality"
	poolLabel     = "pool"
	workerLabel   = "worker"
	taskLabel     = "task"
	classLabel    = "class"
	lockLabel     = "lock"
	signalLabel   = "signal"
	siteLabel     = "site"
)

// A split is a way to cut a type's total into parts that do not overlap.
type split struct {
	instances []string
	parameter string
	labels    []string
}

const (
	total    = "{locality#*/total/total}"
	pools    = "{locality#*/pool#*/total}"
	workers  = "{locality#*/pool#*/worker-thread#*}"
	external = "{locality#*/external/total}"
)

var (
	whole       = split{[]string{total}, "", nil}
	byPool      = split{[]string{pools}, "", []string{poolLabel}}
	byWorker    = split{[]string{workers}, "", []string{poolLabel, workerLabel}}
	byPlace     = split{[]string{workers, external}, "", byWorker.labels}
	byLock      = whole.named(lockLabel) // not by worker too: that would be locks × workers series
	byLockSite  = split{byLock.instances, "@*", []string{lockLabel, siteLabel}}
	bySignal    = whole.named(signalLabel)
	byPoolTask  = byPool.named(taskLabel)
	byPlaceTask = byPlace.named(taskLabel)
)

func (s split) named(label string) split {
	return split{s.instances, "@*", append([]string{label}, s.labels...)}
}

// A metric takes its help, its unit and its values from a type of the catalog.
// It is a counter if its name ends in _total, and otherwise a gauge or a histogram.
// Named tasks have metrics of their own, since they are a part of all tasks.
type metric struct {
	name     string // without "spindle_"
	typeName string
	split
}

// chosen has the metrics whose names or labels are not those that [derived] gives.
var chosen = []metric{
	{"worker_seconds_total", "/threads/time/overall", byWorker},
	{"worker_task_seconds_total", "/threads/time/cumulative", byWorker},
	{"worker_overhead_seconds_total", "/threads/time/cumulative-overhead", byWorker},
	{"worker_scheduling_seconds_total", "/threads/time/overhead/scheduling", byWorker},
	{"worker_lock_seconds_total", "/threads/time/overhead/locks", byWorker},
	{"worker_blocked_seconds_total", "/threads/time/overhead/blocked", byWorker},
	{"worker_no_work_seconds_total", "/threads/time/overhead/no-work", byWorker},
	{"worker_spinning_seconds_total", "/threads/time/spinning", byWorker},
	{"worker_parked_seconds_total", "/threads/time/parked", byWorker},
	{"worker_idle_tail_seconds", "/threads/time/idle-tail", byWorker},
	{"worker_cpu_user_seconds_total", "/threads/time/cpu-user", byWorker},
	{"worker_cpu_system_seconds_total", "/threads/time/cpu-system", byWorker},
	{"worker_run_queue_delay_seconds_total", "/threads/time/run-queue-delay", byWorker},
	{"worker_context_switches_total", "/threads/count/context-switches", byWorker},
	{"worker_queue_misses_total", "/threads/count/pending-misses", byWorker},
	{"workers", "/scheduler/count/workers", byPool},
	{"worker_wakeups_total", "/threads/count/wake-ups", byWorker},
	{"worker_bound_cpu", "/threads/bind/cpu", byWorker},
	{"spare_workers_started_total", "/threads/count/spares", byPool},
	{"workers_seen_blocked_total", "/threads/count/seen-blocked", byPool},

	{"tasks_finished_total", "/threads/count/cumulative", byPlace},
	{"task_phases_total", "/threads/count/cumulative-phases", byPlace},
	{"tasks_cancelled_total", "/threads/count/cancelled", byPlace},
	{"forks_inlined_total", "/threads/count/inlined", byPlace},
	{"tasks_stolen_by_total", "/threads/count/stolen-to-pending", byPlace},
	{"tasks_stolen_from_total", "/threads/count/stolen-from-pending", byPlace},
	{"tasks_active", "/threads/count/instantaneous/active", byPlace},
	{"tasks_pending", "/threads/count/instantaneous/pending", byPlace},
	{"tasks_suspended", "/threads/count/instantaneous/suspended", whole},
	{"task_duration_seconds", "/threads/time/histogram", byPool},

	{"named_task_seconds_total", "/threads/time/cumulative", byPlaceTask},
	{"named_tasks_finished_total", "/threads/count/cumulative", byPlaceTask},
	{"named_task_phases_total", "/threads/count/cumulative-phases", byPlaceTask},
	{"named_tasks_cancelled_total", "/threads/count/cancelled", byPlaceTask},
	{"named_task_duration_seconds", "/threads/time/histogram", byPoolTask},

	{"class_task_seconds_total", "/classes/time/cumulative", byWorker.named(classLabel)},
	{"class_tasks_finished_total", "/classes/count/cumulative", byPlace.named(classLabel)},
	{"class_tasks_pending", "/classes/count/instantaneous/pending", byPool.named(classLabel)},
	{"class_worker_limit", "/classes/count/limit", byPool.named(classLabel)},
	{"class_held_back_seconds_total", "/classes/time/held-back", byPool.named(classLabel)},
	{"class_workers", "/classes/count/instantaneous/workers", byPool.named(classLabel)},

	{"lock_wait_seconds_total", "/locks/time/wait", byLock},
	{"lock_hottest_instance_wait_seconds", "/locks/time/wait-hottest-instance", byLock},
	{"lock_hold_seconds_total", "/locks/time/hold", byLock},
	{"lock_idle_caused_seconds_total", "/locks/time/idle-caused", byLock},
	{"lock_acquisitions_total", "/locks/count/acquired", byLock},
	{"lock_contentions_total", "/locks/count/contended", byLock},
	{"lock_instances_total", "/locks/count/instances", byLock},
	{"lock_permits", "/locks/count/permits", byLock},
	{"lock_waiters", "/locks/count/waiters", byLock},
	{"lock_wait_duration_seconds", "/locks/time/wait-histogram", byLock},
	{"lock_site_wait_seconds_total", "/locks/sites/wait", byLockSite},
	{"lock_site_hold_seconds_total", "/locks/sites/hold", byLockSite},

	{"signal_wait_seconds_total", "/waits/time/wait", bySignal},
	{"signal_waits_total", "/waits/count/waited", bySignal},
	{"signal_waiters", "/waits/count/waiters", bySignal},
	{"signal_wait_duration_seconds", "/waits/time/wait-histogram", bySignal},

	{"parcels_sent_total", "/parcels/count/nats/sent", whole},
	{"parcels_received_total", "/parcels/count/nats/received", whole},
	{"parcel_sent_bytes_total", "/data/count/nats/sent", whole},
	{"parcel_received_bytes_total", "/data/count/nats/received", whole},
	{"parcels_queued", "/parcelqueue/length/send", whole},
	{"parcels_held", "/parcelqueue/length/receive", whole},
	{"messages_sent_total", "/messages/count/nats/sent", whole},
	{"messages_received_total", "/messages/count/nats/received", whole},
	{"messages_refused_total", "/network/count/refused", whole},
	{"message_sent_bytes_total", "/serialize/count/nats/sent", whole},
	{"message_received_bytes_total", "/serialize/count/nats/received", whole},
	{"message_send_seconds_total", "/data/time/nats/sent", whole},
	{"message_receive_seconds_total", "/data/time/nats/received", whole},
	{"encode_seconds_total", "/serialize/time/nats/sent", whole},
	{"decode_seconds_total", "/serialize/time/nats/received", whole},
	{"remote_calls_total", "/network/count/calls", whole},
	{"remote_call_seconds_total", "/network/time/calls", whole},
	{"served_calls_total", "/network/count/served", whole},
	{"served_call_seconds_total", "/network/time/served", whole},
	{"room_waits_total", "/network/count/room", whole},
	{"room_wait_seconds_total", "/network/time/room", whole},
	{"collectives_total", "/network/count/collectives", whole},
	{"collective_wait_seconds_total", "/network/time/collectives", whole},
	{"localities", "/network/count/localities", whole},

	{"uptime_seconds", "/runtime/uptime", whole},
	{"cpu_outside_workers_seconds_total", "/runtime/time/cpu-outside-workers", whole},
	{"cpu_throttled_seconds_total", "/runtime/time/throttled", whole},
	{"cpu_stolen_seconds_total", "/runtime/time/stolen", whole},
	{"cpu_quota_ratio", "/runtime/cpu-quota", whole},
	{"allowed_cpus", "/runtime/count/cpus", whole},
}

// leftOut has the types without a metric.
var leftOut = strings.Fields(
	// One metric, or its rate, over another gives these. An average since the start hides what happens now.
	"/threads/time/average* /threads/idle-rate /locks/utilization /scheduler/utilization/instantaneous /*/wait-time/pending " +
		// histogram_quantile gives these.
		"/threads/time/p50 /threads/time/p90 /threads/time/p99* /threads/time/max /*/time/wait-p50 /*/time/wait-p99 /*/time/wait-max " +
		// These are sums of other metrics.
		"/threads/count/instantaneous/all /threadqueue/length /threads/count/pending-accesses " +
		// The span is of one run, not of a service.
		"/span/* " +
		// client_golang's collectors and the host's exporter have these.
		"/runtime/time/cpu-user /runtime/time/cpu-system /runtime/time/gc* /runtime/memory/* /runtime/count/g* " +
		"/runtime/count/*voluntary-switches /runtime/io/*")

func isLeftOut(typeName string) bool {
	return strings.HasPrefix(typeName, "/user/") || slices.ContainsFunc(leftOut, func(pattern string) bool { // user.go has the first
		matched, _ := path.Match(strings.ReplaceAll(pattern, "/", " "), strings.ReplaceAll(typeName, "/", " ")) // a * spans slashes
		return matched
	})
}

// metricsOf gives each type its metrics, so that a new one needs nothing here.
func metricsOf(types []counters.Type) (all []metric) {
	for _, t := range types {
		before := len(all)
		for _, m := range chosen {
			if m.typeName == t.Name {
				all = append(all, m)
			}
		}
		if len(all) == before && !isLeftOut(t.Name) {
			all = append(all, derived(t))
		}
	}
	return all
}

// derived names a metric after its type, and splits it as finely as the type allows.
func derived(t counters.Type) metric {
	m := metric{strings.NewReplacer("/", "_", "-", "_", ".", "_").Replace(t.Name[1:]), t.Name, whole}
	if unit := baseUnit(t.Unit); unit != "" {
		m.name += "_" + unit
	}
	if t.Cumulative {
		m.name += "_total"
	}
	switch {
	case strings.HasPrefix(t.Name, "/locks/"):
		m.split = byLock
	case strings.HasPrefix(t.Name, "/waits/"):
		m.split = bySignal
	case strings.Contains(t.Per, "external"):
		m.split = byPlace
	case strings.Contains(t.Per, "worker"):
		m.split = byWorker
	case strings.Contains(t.Per, "pool"):
		m.split = byPool
	}
	return m
}

// A family is a metric, ready to be collected.
type family struct {
	desc      *prometheus.Desc
	valueType prometheus.ValueType
	patterns  []string
	labels    []string
}

// families gives each metric the common labels before its own.
func families(common ...string) []family {
	meanings := map[string]string{}
	types := counters.Types()
	for _, t := range types {
		meanings[t.Name] = t.Meaning
	}
	metrics := metricsOf(types)
	all := make([]family, len(metrics))
	for i, m := range metrics {
		help := meanings[m.typeName] + " From " + m.typeName + m.parameter + "."
		labels := slices.Concat(common, m.labels)
		f := family{desc: prometheus.NewDesc("spindle_"+m.name, help, labels, nil), valueType: prometheus.GaugeValue, labels: labels}
		if strings.HasSuffix(m.name, "_total") {
			f.valueType = prometheus.CounterValue
		}
		object, rest, _ := strings.Cut(m.typeName[1:], "/")
		for _, instance := range m.instances {
			f.patterns = append(f.patterns, "/"+object+instance+"/"+rest+m.parameter)
		}
		all[i] = f
	}
	return all
}
