package codec_test

import (
	"math"
	"math/big"
	"net/netip"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/spindle/spindle/sched/cluster/internal/codec"
)

func roundTrip[T any](t require.TestingT, value T) T {
	c, err := codec.For[T]()
	require.NoError(t, err)
	message, err := c.Append(nil, []byte("head"), value)
	require.NoError(t, err)
	require.Equal(t, "head", string(message[:4]))
	back, err := c.Decode(nil, message[4:])
	require.NoError(t, err)
	clear(message) // the value must not share it
	return back
}

func survives[T any](t require.TestingT, value T) { require.Equal(t, value, roundTrip(t, value)) }

func anySurvives[T any](t *rapid.T) { survives(t, rapid.Make[T]().Draw(t, "value")) }

type (
	inner struct{ Depth int8 }

	record struct {
		Name, NAME string
		Data       []byte
		Digest     [4]byte
		Scores     map[[2]int16][]float32
		Next       *inner
		Renamed    uint64 `json:"other,omitempty"`
	}

	stamped struct {
		time.Time
		Note string
	}

	list struct {
		Next *list
		Skip func() `cbor:"-"`
	}
)

func TestValuesSurvive(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for _, check := range []func(*rapid.T){
			anySurvives[int], anySurvives[int64], anySurvives[uint64], anySurvives[string], anySurvives[bool], anySurvives[float64],
			anySurvives[[]byte], anySurvives[[]int32], anySurvives[[]uint32], anySurvives[[]float32], anySurvives[[]int64],
			anySurvives[[]uint64], anySurvives[[]float64], anySurvives[[]int], anySurvives[record], anySurvives[struct{}],
		} {
			check(t)
		}
	})
}

func TestAwkwardValuesSurvive(t *testing.T) {
	survives(t, []byte(nil))
	survives(t, []byte{})
	survives(t, [][]int{nil, {}})
	survives(t, []string{"\xff is no UTF-8"})
	survives(t, uint64(math.MaxUint64))
	survives(t, (*inner)(nil))
	survives(t, struct{ inner }{inner{3}})
	survives(t, []time.Time{{}, time.Date(2026, 1, 2, 3, 4, 5, 6, time.UTC)})
	survives(t, netip.MustParseAddr("127.0.0.1"))
	survives(t, new(big.Int).Lsh(big.NewInt(1), 100))
	survives(t, big.NewRat(-1, 3))
	survives(t, new(new((*int)(nil))))
	survives(t, new([]int))
	survives(t, new(time.Time))
	survives(t, make([]struct{}, 200_000))
	survives(t, secretive{"hidden"})
	survives(t, struct{ secretive }{secretive{"hidden"}})
	survives(t, struct{ stamped }{stamped{time.Unix(1, 2).UTC(), "beside the time's methods"}})
	survives(t, struct{ *url.URL }{})
	survives(t, map[time.Time]int{{}: 1, time.Unix(1, 2).UTC(): 2, time.Unix(1, 2): 3})
	survives(t, map[netip.Addr]bool{netip.MustParseAddr("::1"): true})
	for _, f := range []float64{math.NaN(), math.Inf(-1), math.Copysign(0, -1)} {
		assert.Equal(t, math.Float64bits(f), math.Float64bits(roundTrip(t, f)))
	}
}

func TestDepthIsBounded(t *testing.T) {
	var head *list
	for range codec.MaxDepth {
		head = &list{Next: head}
	}
	depth := 0
	for l := roundTrip(t, head); l != nil; l = l.Next {
		depth++
	}
	assert.Equal(t, codec.MaxDepth, depth)

	c, err := codec.For[*list]()
	require.NoError(t, err)
	cycle := new(list)
	cycle.Next = cycle
	for _, l := range []*list{{Next: head}, cycle} {
		_, err = c.Append(nil, nil, l)
		assert.ErrorContains(t, err, "holds a cycle, or nests more than 10000 deep")
	}
}

func refusal[T any]() error {
	_, err := codec.For[T]()
	return err
}

func refusalOf[T any](t *testing.T, value T) error {
	c, err := codec.For[T]()
	require.NoError(t, err)
	_, err = c.Append(nil, nil, value)
	return err
}

func TestKeysThatWouldNotFindTheirEntriesAreRefused(t *testing.T) {
	type partial struct {
		Sent int
		Kept int `cbor:"-"`
	}
	for _, err := range []error{
		refusalOf(t, map[time.Time]int{time.Now(): 1}),
		refusalOf(t, map[time.Time]int{time.Unix(0, 0).In(time.FixedZone("CET", 3600)): 1}),
		refusalOf(t, map[[1]*int]int{{new(1)}: 1}),
		refusalOf(t, map[partial]int{{1, 2}: 1, {1, 3}: 2}),
	} {
		assert.ErrorContains(t, err, "would not be == to it")
	}
}

type secretive struct{ text string }

func (s secretive) MarshalBinary() ([]byte, error) { return []byte(s.text), nil }

func (s *secretive) UnmarshalBinary(data []byte) error {
	s.text = string(data)
	return nil
}

type oneWay struct{}

func (oneWay) MarshalBinary() ([]byte, error) { return nil, nil }

func TestTypesThatWouldLoseSomethingAreRefused(t *testing.T) {
	for want, err := range map[string]error{
		"field n of struct { n int } is not exported": refusal[map[string][]struct{ n int }](),
		"field inner of":              refusal[struct{ *inner }](),
		"has the interface interface": refusal[[]any](),
		"has a chan int":              refusal[struct{ C chan int }](),
		"has a uintptr":               refusal[uintptr](),
		"keys are pointers":           refusal[map[*int]int](),
		"but not both":                refusal[oneWay](),
		"field secretive of": refusal[struct {
			secretive
			Note string
		}](),
	} {
		assert.ErrorContains(t, err, want)
	}
}

func decodes[T any](t require.TestingT, data []byte) bool {
	c, err := codec.For[T]()
	require.NoError(t, err)
	_, err = c.Decode(nil, data)
	return err == nil
}

func TestMalformedDataIsAnError(t *testing.T) {
	assert.False(t, decodes[int](t, nil))
	assert.False(t, decodes[int](t, []byte{1, 1}))
	assert.False(t, decodes[struct{}](t, []byte{1}))
	assert.False(t, decodes[[]float64](t, make([]byte, 12)))
	assert.False(t, decodes[[]record](t, []byte{0xff, 0xff, 0xff, 0xff, 0x07}), "two billion elements that are not there")
}

func TestTheMeterTimesEachDirection(t *testing.T) {
	c, err := codec.For[[]int]()
	require.NoError(t, err)
	var m codec.Meter
	data, err := c.Append(&m, nil, make([]int, 1<<18)) // long enough for a coarse clock
	require.NoError(t, err)
	encoding := m.Encoding()
	assert.Positive(t, encoding)
	assert.Zero(t, m.Decoding())
	_, err = c.Decode(&m, data)
	require.NoError(t, err)
	assert.Positive(t, m.Decoding())
	assert.Equal(t, encoding, m.Encoding())
}
