package counters

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/spindle/spindle/internal/measure/reading"
	"github.com/spindle/spindle/internal/text"
)

// A query is a parsed name that is not derived: /object{instance}/counter@names.
type query struct {
	pattern
	kinds  []*kind // with the users' types of the latest evaluation, in order of name
	users  userSet // the users' counters of that evaluation
	room   []term  // its terms, which the next overwrites
	layout layout  // its places

	copies   []*query // by locality, where it spans several
	gathered []term   // their terms, which the next evaluation overwrites
}

// A pattern is the part of a query that never changes.
type pattern struct {
	typePattern string
	wildType    bool
	instance    instance
	names       namePattern // nil without @
	builtIn     []*kind     // the catalog's types that match
}

// A userSet tells one set of users' counters from another. That takes little,
// since a new counter always has the highest serial.
type userSet struct {
	count   int
	highest int64
}

func parseQuery(name string) (*query, error) {
	name, parameter, hasParameter := strings.Cut(name, "@")
	typeName, instanceText, err := cutInstance(name)
	if err != nil {
		return nil, err
	}
	q := &query{pattern: pattern{typePattern: typeName, wildType: strings.ContainsAny(typeName, "*?[")}}
	if q.builtIn, err = matchKinds(typeName); err != nil {
		return nil, err
	}
	if q.instance, err = parseInstance(instanceText); err != nil {
		return nil, err
	}
	if hasParameter {
		if parameter == "" {
			return nil, errors.New("nothing follows the @; give the name of a lock or a task, or * for each name, or drop the @ for all of them together")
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

// matchKinds returns the catalog's types that a pattern matches. A histogram is
// no single number, so it takes a pattern that ends in that word.
func matchKinds(pattern string) (kinds []*kind, err error) {
	if !strings.HasPrefix(pattern, "/") {
		return nil, fmt.Errorf("a name begins with /; the nearest type is %s, and the name of a lock or task follows an @, as in /locks/*@NAME", nearestType(pattern))
	}
	if k := kindNamed(pattern); k != nil {
		return []*kind{k}, nil
	}
	glob := hideSlashes(pattern)
	if _, err := path.Match(glob, ""); err != nil {
		return nil, errors.New("the type is a malformed pattern; the wildcards are *, ? and [abc]")
	}
	for _, k := range catalog {
		if matched, _ := path.Match(glob, hideSlashes(k.name)); matched && (k.histogram == nil || strings.HasSuffix(pattern, "histogram")) {
			kinds = append(kinds, k)
		}
	}
	if kinds == nil && !strings.HasPrefix(pattern, userPrefix) && !strings.ContainsAny(pattern, "*?[") {
		return nil, noSuchType(pattern) // nor will any user's counter match
	}
	return kinds, nil
}

// kindNamed returns a row of the catalog, or nil.
func kindNamed(name string) *kind {
	if at := slices.IndexFunc(catalog, func(k *kind) bool { return k.name == name }); at >= 0 {
		return catalog[at]
	}
	return nil
}

// matchUsers brings q.kinds up to date with the users' counters of a reading.
func (q *query) matchUsers(users []reading.User) error {
	set := userSet{count: len(users)}
	if len(users) > 0 {
		set.highest = users[len(users)-1].Serial
	}
	if q.kinds == nil || q.users != set {
		q.kinds, q.users = slices.Concat(q.builtIn, matchUserKinds(users, q.typePattern)), set
		slices.SortFunc(q.kinds, func(a, b *kind) int { return strings.Compare(a.name, b.name) })
	}
	if len(q.kinds) == 0 {
		return noSuchType(q.typePattern)
	}
	return nil
}

// hideSlashes lets path.Match's wildcards cross slashes, as HPX's do.
func hideSlashes(text string) string { return strings.ReplaceAll(text, "/", "\uffff") }

func nearestType(typed string) string {
	names := make([]string, len(catalog))
	for i, k := range catalog {
		names[i] = k.name
	}
	return text.Nearest(typed, names)
}
