//go:build amd64 && !race && !purego

package models

import (
	"slices"
	"strconv"

	"github.com/spindle/spindle/internal/engine/deque"
	"github.com/spindle/spindle/internal/testing/explore"
)

// In a script, + pushes, - pops, t trims, a digit extracts the item of that
// number, and ? is each of these in turn. Thieves start at the |.
var dequeModels = []model{
	{"deque/last item", all, dequeModel(1, "+|-+-", 1, 1)},
	{"deque/pop", all, dequeModel(4, "+++|--", 3)},
	{"deque/grow", all, dequeModel(1, "|+++-", 2)},
	{"deque/wrap", all, dequeModel(2, "++|++", 2)},
	{"deque/extract", all, dequeModel(4, "+++|10", 3)},
	{"deque/trim", all, dequeModel(1, "++|-t+t", 2)},
	{"deque/any four", 2, dequeModel(1, "++|????", 2)},
	{"deque/two thieves", 2, dequeModel(2, "+++|??", 2, 1)},
}

type item struct {
	number int
	taken  bool
	gone   bool // the owner has found it missing, so a thief must have it
}

func (i *item) String() string { return "item " + strconv.Itoa(i.number) }

func (i *item) take() {
	explore.Assert(!i.taken, "no item is taken twice")
	i.taken = true
}

// An owner knows what its deque would hold if there were no thieves.
type owner struct {
	deque  deque.Deque[item]
	pushed []*item
	queued []*item

	shuffled bool // Extract may have moved the newest item
}

// dequeModel has an owner follow a script, while each thief tries some steals.
func dequeModel(capacity int, script string, steals ...int) func() {
	return func() {
		o := new(owner)
		o.deque.Init(capacity)
		for _, action := range []byte(script) {
			if action == '?' {
				const actions = "+-t01"
				action = actions[explore.Choose(len(actions))]
			}
			if action != '|' {
				o.do(action)
				continue
			}
			for i, tries := range steals {
				explore.Go("thief "+strconv.Itoa(i), func() { steal(o.deque.Top(), tries) })
			}
		}
		explore.Join()
		for o.pop() {
			continue
		}
		explore.Assert(o.deque.Len() == 0, "a drained deque has length 0")
		for _, i := range o.pushed {
			explore.Assert(i.taken, "no item is lost")
		}
	}
}

func steal(end deque.Top[item], tries int) {
	for range tries {
		if oldest, count := end.Look(); count > 0 {
			if i := end.Steal(oldest); i != nil {
				i.take()
			}
		}
	}
}

func (o *owner) do(action byte) {
	switch action {
	case '+':
		i := &item{number: len(o.pushed)}
		o.pushed, o.queued = append(o.pushed, i), append(o.queued, i)
		o.deque.Push(i)
	case '-':
		o.pop()
	case 't':
		o.deque.Trim()
	default:
		o.extract(o.pushed[action-'0'])
	}
}

func (o *owner) pop() bool {
	i := o.deque.Pop()
	if i == nil {
		for _, missing := range o.queued {
			missing.gone = true
		}
		return false
	}
	newest := len(o.queued) > 0 && i == o.queued[len(o.queued)-1]
	o.takeBack(i)
	explore.Assert(newest || o.shuffled, "Pop takes the newest item")
	return true
}

func (o *owner) extract(i *item) {
	if !o.deque.Extract(i) {
		i.gone = true
		return
	}
	o.takeBack(i)
	o.shuffled = true
}

func (o *owner) takeBack(i *item) {
	i.take()
	explore.Assert(!i.gone, "the owner misses no item that is there")
	o.queued = slices.DeleteFunc(o.queued, func(other *item) bool { return other == i })
}
