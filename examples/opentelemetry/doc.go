// Package opentelemetry shows how Spindle's counters reach OpenTelemetry, through its
// bridge for Prometheus. It is a module of its own, so that Spindle's does not
// require OpenTelemetry.
package opentelemetry
