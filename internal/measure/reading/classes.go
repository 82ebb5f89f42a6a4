package reading

// DefaultClass is the class of the tasks that were given none.
const DefaultClass = "default"

// A ClassState is one class of a pool, now.
type ClassState struct {
	Name    string
	Queued  int64 // its runnable tasks, wherever they are
	Workers int64 // the workers that serve it
	Limit   int64 // the most that may
}

// Class is what one worker did for the tasks of one class. Its fields are as in [Worker].
type Class struct {
	Task, Tasks int64
	QueueWait   float64
	Dequeued    int64
}

// Plus returns c + sign×other. Workers call it when they change class, so it does without reflection.
func (c Class) Plus(other Class, sign int64) Class {
	return Class{c.Task + sign*other.Task, c.Tasks + sign*other.Tasks, c.QueueWait + float64(sign)*other.QueueWait, c.Dequeued + sign*other.Dequeued}
}
