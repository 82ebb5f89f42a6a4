package codec

import (
	"encoding/binary"
	"reflect"
	"sync"
	"time"

	"github.com/spindle/spindle/internal/measure/wire"
)

// The kinds of a time's location.
const (
	inUTC byte = iota
	inLocal
	inFixedZone
	inNamedZone
)

// timeCoder keeps the instant, the offset and the abbreviation, and the zone's rules if the
// receiver has them. Time's own methods drop the zone, and shift or refuse some offsets.
var timeCoder = coder{
	func(to []byte, v reflect.Value, _ int) []byte {
		t := *as[time.Time](v)
		to = wire.AppendInt(binary.AppendVarint(to, t.Unix()), t.Nanosecond())
		abbreviation, offset := t.Zone()
		switch start, end := t.ZoneBounds(); {
		case t.Location() == time.UTC:
			return append(to, inUTC)
		case t.Location() == time.Local:
			to = append(to, inLocal)
		case start.IsZero() && end.IsZero() && abbreviation == t.Location().String():
			to = append(to, inFixedZone)
		default:
			to = wire.AppendBlock(append(to, inNamedZone), t.Location().String())
		}
		return binary.AppendVarint(wire.AppendBlock(to, abbreviation), int64(offset))
	},
	func(in *wire.Reader, v reflect.Value, _ int) { *as[time.Time](v) = readTime(in) },
}

func readTime(in *wire.Reader) time.Time {
	t := time.Unix(in.Signed(), int64(in.Int()))
	var zone *time.Location
	switch in.Byte() {
	case inUTC:
		return t.UTC()
	case inLocal:
		zone = time.Local
	case inNamedZone:
		zone = loadZone(string(in.Block()))
	}
	abbreviation, offset := string(in.Block()), int(in.Signed())
	if zone != nil {
		if a, o := t.In(zone).Zone(); a == abbreviation && o == offset {
			return t.In(zone)
		}
	}
	return t.In(time.FixedZone(abbreviation, offset))
}

var zones sync.Map // name → *time.Location, since loading one reads a file

// loadZone returns nil for a zone that this host does not know.
func loadZone(name string) *time.Location {
	known, ok := zones.Load(name)
	if !ok {
		loaded, _ := time.LoadLocation(name)
		known, _ = zones.LoadOrStore(name, loaded)
	}
	zone, _ := known.(*time.Location)
	return zone
}
