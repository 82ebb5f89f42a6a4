package work

// A Pattern is an order of input on which a careless quicksort takes quadratic
// time. Without one, the input is random.
type Pattern string

// The patterns.
const (
	Sorted    Pattern = "sorted"
	Reversed  Pattern = "reversed"
	AllEqual  Pattern = "all-equal"
	OrganPipe Pattern = "organ-pipe"
)

// Sorting returns a run of a sort.
func Sorting(sort func([]int64) error) Run {
	return func(job Job, m *Meter) (Answer, error) {
		numbers := job.sortInput()
		err := m.Time(func() error { return sort(numbers) })
		return sortAnswer(numbers), err
	}
}

func (j *Job) sortInput() []int64 {
	numbers := make([]int64, j.Size)
	for i := range numbers {
		switch j.Pattern {
		case Sorted:
			numbers[i] = int64(i)
		case Reversed:
			numbers[i] = int64(j.Size - i)
		case AllEqual:
			numbers[i] = 1
		case OrganPipe:
			numbers[i] = int64(min(i, j.Size-i))
		default:
			numbers[i] = int64(scramble(i))
		}
	}
	return numbers
}

// sortAnswer counts the numbers that are no less than the one before, and
// hashes them all in a way that ignores their order.
func sortAnswer(numbers []int64) Answer {
	var answer Answer
	for i, x := range numbers {
		if i == 0 || numbers[i-1] <= x {
			answer.Tasks++
		}
		answer.Checksum += spin(uint64(x), 2)
	}
	return answer
}
