package logs

import "strings"

// nameText is a name in pieces: object{instance}counter and parameter, which
// keeps its @.
type nameText struct{ object, instance, counter, parameter string }

func cutName(name string) (n nameText) {
	rest := name
	if open := strings.IndexAny(name, "{@"); open >= 0 && name[open] == '{' {
		depth := 0
		for i := open; i < len(name) && n.object == ""; i++ {
			switch name[i] {
			case '{':
				depth++
			case '}':
				if depth--; depth == 0 {
					n.object, n.instance, rest = name[:open], name[open+1:i], name[i+1:]
				}
			}
		}
	}
	n.counter, _, _ = strings.Cut(rest, "@")
	n.parameter = rest[len(n.counter):]
	return n
}
