package reading

import (
	"reflect"
	"sync"

	"github.com/spindle/spindle/internal/measure/hist"
)

// add adds sign×term to sum, field by field:
//
//   - An int64, a float64 or a histogram is cumulative, and is added.
//   - A field tagged `reading:"now"`, an int (an identifier) or a bool stays.
//   - A string or an error says why something is missing. A sum takes the
//     term's if it has none, since it would cover only a part.
//   - Maps go by key and slices by index. They, and what a pointer points to,
//     are copied first, because readings share them.
func add[T any](sum, term *T, sign int64) {
	t := reflect.TypeFor[T]()
	known, found := adders.Load(t)
	if !found {
		known, _ = adders.LoadOrStore(t, adderOf(t))
	}
	known.(adder)(reflect.ValueOf(sum).Elem(), reflect.ValueOf(term).Elem(), sign)
}

// An adder is add for one type, with its fields and tags looked up beforehand.
// Both values are addressable.
type adder func(sum, term reflect.Value, sign int64)

var adders sync.Map // from reflect.Type to adder

// adderOf returns nil for a type that stays as it is.
func adderOf(t reflect.Type) adder {
	switch t {
	case reflect.TypeFor[hist.Counts]():
		return typed(func(sum, term *hist.Counts, sign int64) {
			if sign < 0 {
				*sum = sum.Minus(*term)
			} else {
				*sum = sum.Plus(*term)
			}
		})
	case reflect.TypeFor[Waits](): // locks are never summed
		return typed(func(sum, term *Waits, _ int64) { *sum = sum.since(*term) })
	}
	switch t.Kind() {
	case reflect.Int, reflect.Bool:
		return nil
	case reflect.Int64:
		return func(sum, term reflect.Value, sign int64) { sum.SetInt(sum.Int() + sign*term.Int()) }
	case reflect.Float64:
		return func(sum, term reflect.Value, sign int64) { sum.SetFloat(sum.Float() + float64(sign)*term.Float()) }
	case reflect.String, reflect.Interface:
		return func(sum, term reflect.Value, sign int64) {
			if sign > 0 && sum.IsZero() {
				sum.Set(term)
			}
		}
	case reflect.Struct:
		return structAdder(t)
	case reflect.Pointer:
		return pointerAdder(t, adderOf(t.Elem()))
	case reflect.Slice:
		return sliceAdder(t, adderOf(t.Elem()))
	case reflect.Map:
		return mapAdder(t, adderOf(t.Elem()))
	}
	panic("reading: a figure must be an int64 or a float64, or be tagged as now; this is a " + t.String())
}

func typed[T any](add func(sum, term *T, sign int64)) adder {
	return func(sum, term reflect.Value, sign int64) {
		add(sum.Addr().Interface().(*T), term.Addr().Interface().(*T), sign)
	}
}

func structAdder(t reflect.Type) adder {
	fields := make([]adder, t.NumField())
	for i := range fields {
		if field := t.Field(i); field.Tag.Get("reading") != "now" {
			fields[i] = adderOf(field.Type)
		}
	}
	return func(sum, term reflect.Value, sign int64) {
		for i, add := range fields {
			if add != nil {
				add(sum.Field(i), term.Field(i), sign)
			}
		}
	}
}

func pointerAdder(t reflect.Type, add adder) adder {
	return func(sum, term reflect.Value, sign int64) {
		if sum.IsNil() || term.IsNil() {
			return
		}
		own := reflect.New(t.Elem())
		own.Elem().Set(sum.Elem())
		add(own.Elem(), term.Elem(), sign)
		sum.Set(own)
	}
}

func sliceAdder(t reflect.Type, add adder) adder {
	return func(sum, term reflect.Value, sign int64) {
		if term.Len() == 0 {
			return
		}
		length := max(sum.Len(), term.Len())
		own := reflect.MakeSlice(t, length, length)
		reflect.Copy(own, sum)
		for i := range term.Len() {
			if i >= sum.Len() && sign > 0 { // such as a worker that only the predecessor had
				own.Index(i).Set(term.Index(i))
			} else {
				add(own.Index(i), term.Index(i), sign)
			}
		}
		sum.Set(own)
	}
}

func mapAdder(t reflect.Type, add adder) adder {
	return func(sum, term reflect.Value, sign int64) {
		if term.Len() == 0 {
			return
		}
		own := reflect.MakeMapWithSize(t, max(sum.Len(), term.Len()))
		key, value, other := reflect.New(t.Key()).Elem(), reflect.New(t.Elem()).Elem(), reflect.New(t.Elem()).Elem()
		for entry := sum.MapRange(); entry.Next(); {
			key.SetIterKey(entry)
			value.SetIterValue(entry)
			own.SetMapIndex(key, value)
		}
		for entry := term.MapRange(); entry.Next(); {
			key.SetIterKey(entry)
			other.SetIterValue(entry)
			value.SetZero()
			if had := own.MapIndex(key); had.IsValid() {
				value.Set(had)
			}
			add(value, other, sign)
			own.SetMapIndex(key, value)
		}
		sum.Set(own)
	}
}
