package codec

import (
	"encoding/binary"
	"fmt"
	"math"
	"reflect"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/spindle/spindle/internal/measure/wire"
)

type (
	Celsius float32
	Octet   uint8
	Options struct {
		Depth int `json:"depth,omitempty"`
	}
	Request struct {
		*Options
		Depth []Request `json:"-"`
	}
	Stamped struct {
		time.Time
		Note string
	}
)

var (
	timeType = reflect.TypeFor[time.Time]()
	keyTypes = typesOf(false, 0, int8(0), int16(0), int32(0), int64(0), uint(0), byte(0), uint16(0), uint32(0), uint64(0), "", Octet(0), Options{}, [2]int8{})
	leaves   = append(typesOf(0.0, float32(0), Celsius(0), 0i, complex64(0), time.Time{}, Request{}, Stamped{}, struct{}{}), keyTypes...)
	tags     = []reflect.StructTag{"", `json:"-"`, `json:"same"`, `json:",omitempty"`, `json:",omitzero"`, `json:",string"`, `cbor:"1,keyasint,omitempty"`}
)

func typesOf(values ...any) (types []reflect.Type) {
	for _, v := range values {
		types = append(types, reflect.TypeOf(v))
	}
	return types
}

func drawType(t *rapid.T, depth int) reflect.Type {
	switch rapid.IntRange(0, min(depth, 1)*5).Draw(t, "shape") {
	case 1:
		return reflect.PointerTo(drawType(t, depth-1))
	case 2:
		return reflect.SliceOf(drawType(t, depth-1))
	case 3:
		return reflect.ArrayOf(rapid.IntRange(0, 3).Draw(t, "length"), drawType(t, depth-1))
	case 4:
		return reflect.MapOf(rapid.SampledFrom(keyTypes).Draw(t, "key"), drawType(t, depth-1))
	case 5:
		fields := make([]reflect.StructField, rapid.IntRange(1, 4).Draw(t, "fields"))
		for i := range fields {
			fields[i] = reflect.StructField{Name: fmt.Sprint("F", i), Type: drawType(t, depth-1), Tag: rapid.SampledFrom(tags).Draw(t, "tag")}
		}
		return reflect.StructOf(fields)
	}
	return rapid.SampledFrom(leaves).Draw(t, "leaf")
}

func drawTime(t *rapid.T) time.Time {
	zone := time.FixedZone(rapid.SampledFrom([]string{"", "UTC", "CET", "Local"}).Draw(t, "name"), rapid.IntRange(-90_000, 90_000).Draw(t, "offset"))
	if name := rapid.SampledFrom([]string{"", "UTC", "Local", "America/New_York", "Africa/Monrovia"}).Draw(t, "zone"); name != "" {
		var err error
		zone, err = time.LoadLocation(name)
		require.NoError(t, err)
	}
	return time.Unix(rapid.Int64Range(-1<<40, 1<<40).Draw(t, "seconds"), rapid.Int64Range(0, 1e9-1).Draw(t, "nanoseconds")).In(zone)
}

// fill often leaves a part zero or empty, since those are what encodings lose.
func fill(t *rapid.T, v reflect.Value, depth int) {
	if depth == 0 || rapid.IntRange(0, 4).Draw(t, "zero") == 4 {
		return
	}
	bits := func() uint64 { return rapid.Uint64().Draw(t, "bits") * 0x9e3779b97f4a7c15 }
	single := func() float32 {
		return math.Float32frombits(uint32(bits()) | rapid.SampledFrom([]uint32{0, 0xff << 23}).Draw(t, "NaN"))
	}
	switch kind := v.Kind(); {
	case v.Type() == timeType:
		v.Set(reflect.ValueOf(drawTime(t)))
	case v.CanInt():
		v.SetInt(int64(bits()))
	case v.CanUint():
		v.SetUint(bits())
	case kind == reflect.Float32:
		*as[float32](v) = single()
	case kind == reflect.Complex64:
		*as[complex64](v) = complex(single(), single())
	case kind == reflect.Float64:
		v.SetFloat(math.Float64frombits(bits()))
	case kind == reflect.Complex128:
		v.SetComplex(complex(math.Float64frombits(bits()), math.Float64frombits(bits())))
	case kind == reflect.Bool:
		v.SetBool(true)
	case kind == reflect.String:
		v.SetString(string(rapid.SliceOf(rapid.Byte()).Draw(t, "text")))
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(t, v.Elem(), depth-1)
	case kind == reflect.Struct:
		for i := range v.NumField() {
			fill(t, v.Field(i), depth-1)
		}
	case kind == reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		for range rapid.IntRange(0, 3).Draw(t, "entries") {
			key, element := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
			fill(t, key, depth-1)
			fill(t, element, depth-1)
			v.SetMapIndex(key, element)
		}
	default:
		if kind == reflect.Slice {
			n := rapid.IntRange(0, 3).Draw(t, "elements")
			v.Set(reflect.MakeSlice(v.Type(), n, n))
		}
		for i := range v.Len() {
			fill(t, v.Index(i), depth-1)
		}
	}
}

// describe spells out all that a program can learn of a value, but for addresses and capacities.
func describe(v reflect.Value) any {
	switch kind := v.Kind(); {
	case (kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Map) && v.IsNil():
		return nil
	case v.Type() == timeType:
		t := v.Interface().(time.Time)
		return fmt.Sprint(t.Unix(), t, t.Location(), t.AddDate(0, 6, 0), t.Location() == time.UTC, t.Location() == time.Local)
	case v.CanFloat(), v.CanComplex():
		bits, _ := binary.Append(nil, binary.LittleEndian, v.Convert(map[reflect.Kind]reflect.Type{
			reflect.Float32: reflect.TypeFor[float32](), reflect.Float64: v.Type(), reflect.Complex64: v.Type(), reflect.Complex128: v.Type(),
		}[kind]).Interface())
		return bits
	case kind == reflect.Pointer:
		return []any{describe(v.Elem())}
	case kind == reflect.Map:
		entries := map[any]any{}
		for key, element := range v.Seq2() {
			entries[key.Interface()] = describe(element)
		}
		return entries
	case kind == reflect.Struct:
		var fields []any
		for i := range v.NumField() {
			fields = append(fields, describe(v.Field(i)))
		}
		return fields
	case kind == reflect.Slice, kind == reflect.Array:
		var elements []any
		for i := range v.Len() {
			elements = append(elements, describe(v.Index(i)))
		}
		return elements
	}
	return v.Interface()
}

func TestRandomValuesOfRandomTypesArriveAsSent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for range 10 {
			typ := drawType(t, 4)
			c, sent := coders{}.of(typ, "it"), reflect.New(typ).Elem()
			fill(t, sent, 8)
			data := c.write(nil, sent, 0)
			read := func(data []byte) (v reflect.Value, whole bool) {
				var err error
				defer survive(&err)
				v, in := reflect.New(typ).Elem(), wire.Read(data)
				c.read(in, v, 0)
				return v, in.OK() && !in.More()
			}
			_, whole := read(data[:rapid.IntRange(0, len(data)-1).Draw(t, "cut")])
			require.False(t, whole, "a part of a %v passes for the whole", typ)
			arrived, whole := read(data)
			clear(data)
			require.True(t, whole, typ)
			require.Equal(t, describe(sent), describe(arrived), typ)
		}
	})
}
