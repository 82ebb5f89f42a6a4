package counters

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/spindle/spindle/internal/reading"
	"github.com/spindle/spindle/internal/suggest"
)

// maxNameLength is in bytes. Escaping makes a lock's name at most four times
// as long, so one of 16,000 bytes always fits.
const maxNameLength = 64 << 10

// A query is a parsed name: /object{instance}/counter@names.
type query struct {
	kinds    []*kind
	wildType bool
	instance instance
	names    namePattern // nil without @
}

func parseName(name string, users []reading.User) (query, error) {
	if len(name) > maxNameLength {
		return query{}, fmt.Errorf("it has %d bytes, and a name may have %d", len(name), maxNameLength)
	}
	if strings.HasPrefix(name, "/counters/") {
		name = strings.TrimPrefix(name, "/counters")
	}
	if strings.HasPrefix(name, "/statistics") || strings.HasPrefix(name, "/arithmetics") {
		return query{}, errors.New("HPX's derived counters, /statistics and /arithmetics, are not provided; select the base counters")
	}
	name, parameter, hasParameter := strings.Cut(name, "@")
	typeName, instanceText, err := cutInstance(name)
	if err != nil {
		return query{}, err
	}
	q := query{wildType: strings.ContainsAny(typeName, "*?[")}
	if q.kinds, err = matchKinds(typeName, users); err != nil {
		return query{}, err
	}
	if q.instance, err = parseInstance(instanceText); err != nil {
		return query{}, err
	}
	if hasParameter {
		if parameter == "" {
			return query{}, errors.New("nothing follows the @; give the name of a lock or a task, or * for each name, or drop the @ for all of them together")
		}
		q.names = parseNamePattern(parameter)
	}
	return q, nil
}

// cutInstance takes the braces out of a name that has no parameter.
func cutInstance(name string) (typeName, instanceText string, err error) {
	object, rest, opened := strings.Cut(name, "{")
	if !opened {
		return name, anyLocality, nil
	}
	instanceText, counter, closed := strings.Cut(rest, "}")
	switch {
	case !closed:
		return "", "", errors.New("the { is not closed; the form is /object{instance}/counter")
	case strings.ContainsAny(counter, "{}"):
		return "", "", errors.New("it has more than one pair of braces; give each name separately")
	case strings.LastIndex(object, "/") > 0 || counter != "" && counter[0] != '/':
		return "", "", errors.New("the braces are out of place; the form is /object{instance}/counter")
	}
	return object + counter, instanceText, nil
}

// matchKinds returns the counter types that a pattern matches, in order of name.
// A histogram is no single number, so it takes a pattern that ends in that word.
func matchKinds(pattern string, users []reading.User) ([]*kind, error) {
	if !strings.HasPrefix(pattern, "/") {
		return nil, fmt.Errorf("a name begins with /; the nearest type is %s", nearestType(pattern))
	}
	var kinds []*kind
	glob := hideSlashes(pattern)
	for _, k := range catalog {
		matched, err := path.Match(glob, hideSlashes(k.name))
		if err != nil {
			return nil, errors.New("the type is a malformed pattern; the wildcards are *, ? and [abc]")
		}
		if matched && (k.histogram == nil || strings.HasSuffix(pattern, "histogram")) {
			kinds = append(kinds, k)
		}
	}
	if kinds = append(kinds, matchUserKinds(users, pattern)...); len(kinds) == 0 {
		return nil, fmt.Errorf("there is no such type; the nearest is %s", nearestType(pattern))
	}
	slices.SortFunc(kinds, func(a, b *kind) int { return strings.Compare(a.name, b.name) })
	return kinds, nil
}

// hideSlashes lets path.Match's wildcards cross slashes, as HPX's do.
func hideSlashes(text string) string { return strings.ReplaceAll(text, "/", "\uffff") }

func nearestType(typed string) string {
	names := make([]string, len(catalog))
	for i, k := range catalog {
		names[i] = k.name
	}
	return suggest.Nearest(typed, names)
}
