package rma_test

import "github.com/spindle/spindle/sched/cluster/rma"

func init() { rma.AsUser = func(f func()) { f() } }
