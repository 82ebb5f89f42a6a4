package explore

import (
	"reflect"
	"slices"
)

// A channel is what the explorer knows of a real one, which holds the values.
// The functions here wait until an operation cannot block, and the caller then
// does it.
type channel struct {
	cell   cell
	real   reflect.Value
	closed bool
}

func channelOf(ch any) *channel {
	r, value := current, reflect.ValueOf(ch)
	c := r.channels[value.Pointer()]
	if c == nil {
		if r.channels == nil {
			r.channels = map[uintptr]*channel{}
		}
		c = &channel{real: value}
		r.channels[value.Pointer()] = c
	}
	return c
}

// A Case is one operation of a select.
type Case struct {
	channel *channel
	sends   bool
}

// ReceiveCase is a receive from ch.
func ReceiveCase(ch any) Case { return Case{channelOf(ch), false} }

// SendCase is a send to ch, which must have a buffer.
func SendCase(ch any) Case {
	c := channelOf(ch)
	Assert(c.real.IsNil() || c.real.Cap() > 0, "the explorer needs a buffer in a channel that is sent to")
	return Case{c, true}
}

func (c Case) ready() bool {
	length := c.channel.real.Len()
	return c.channel.closed || c.sends && length < c.channel.real.Cap() || !c.sends && length > 0
}

type anyCase []Case

func (cases anyCase) ready() bool { return slices.ContainsFunc(cases, Case.ready) }

// Select returns the index of a case that can go ahead, or -1 for the default.
func Select(hasDefault bool, cases ...Case) int {
	var awaits waitable
	if !hasDefault {
		awaits = anyCase(cases)
	}
	t := step(awaits)
	able := make([]int, 0, 4)
	for i, c := range cases {
		if t.read(&c.channel.cell); c.ready() {
			able = append(able, i)
		}
	}
	if len(able) == 0 {
		Note("takes the default")
		return -1
	}
	i := able[Choose(len(able))]
	t.write(&cases[i].channel.cell)
	if cases[i].sends {
		Note("sends")
	} else {
		Note("receives")
	}
	return i
}

// Sending goes around the channel of a send: Sending(ch) <- value.
func Sending[C any](ch C) C {
	Select(false, SendCase(ch))
	return ch
}

// Receiving goes around the channel of a receive: <-Receiving(ch).
func Receiving[C any](ch C) C {
	Select(false, ReceiveCase(ch))
	return ch
}

// Closing goes around the channel of a close: close(Closing(ch)).
func Closing[C any](ch C) C {
	c := channelOf(ch)
	step(nil).write(&c.cell)
	c.closed = true
	Note("closes")
	return ch
}
