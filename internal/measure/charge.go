package measure

// A running task may make calls that count as tasks of other names, and are too short to be timed
// one by one. It counts them in bulk, and divides its time among them by sampling.

// CountCalls counts n finished tasks under a name that came from [Name].
func (a *Account) CountCalls(name string, n int64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	t, row := &a.tasks, a.rowOf(name)
	t.finished.Add(n)
	t.dispatched += n // nothing was dispatched
	t.baseCount += n
	a.names.counted += n
	row.Tasks += n
	row.Phases += n
}

// Charge gives the time that has not been booked yet to a name, in place of the running task's.
func (a *Account) Charge(name string, now int64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	own := a.names.current
	a.names.current = a.rowOf(name)
	a.advance(now)
	a.names.current = own
}

func (a *Account) rowOf(name string) *nameAccount {
	if a.names.all == nil {
		a.names.all = map[string]*nameAccount{}
	}
	row := a.names.all[name]
	if row == nil {
		row = &nameAccount{name: name}
		row.durations.Precision = a.durations.Precision
		a.names.all[name] = row
	}
	return row
}

// CountCalls is [Account.CountCalls] for a task on no worker.
func (e *External) CountCalls(name string, n int64) {
	e.shard.mu.Lock()
	defer e.shard.mu.Unlock()
	row := e.shard.rowOf(e.row.ledger, name)
	row.Tasks += n
	row.Phases += n
}

// Charge is [Account.Charge] for a task on no worker.
func (e *External) Charge(name string) {
	e.shard.mu.Lock()
	defer e.shard.mu.Unlock()
	own := e.row
	e.row = e.shard.rowOf(own.ledger, name)
	e.update(own.ledger.Now())
	e.row = own
}
