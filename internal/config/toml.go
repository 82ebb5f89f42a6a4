package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
	encodings "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/spindle/spindle/internal/text"
)

// The limits of a file.
const (
	maxSize  = 1 << 20 // bytes
	maxKeys  = 10_000  // the decoder compares each with those before it
	maxDepth = 8       // parts of a key, with those of the tables around it
	maxKey   = 1024    // bytes of all those parts
)

// A document is a TOML file. It is decoded into maps, since the keys depend on what the
// program imports and declares, and go-toml's strict mode knows only struct fields.
type document struct {
	name   string
	values map[string]any
	lines  map[string]int // where each dotted key first stands
}

func (d *document) where(key ...string) string {
	return fmt.Sprintf("%s:%d", d.name, d.lines[dotted(key...)])
}

func readFile(path string) (data []byte, err error) {
	defer func() {
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathErr.Err // its text has the path unescaped
		}
	}()
	// Opening a FIFO may wait for ever, and each runtime reads the file anew.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() && path != os.DevNull {
		return nil, errors.New("it is a folder, a pipe or a device; give a regular file")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	if data, err = io.ReadAll(io.LimitReader(file, maxSize+1)); len(data) > maxSize {
		return nil, fmt.Errorf("it is larger than the limit of %d MiB", maxSize>>20)
	}
	return data, err
}

// parseTOML returns errors that begin with the file's name and line.
func parseTOML(name string, data []byte) (*document, error) {
	// A byte that is no character becomes U+FFFD, which does no harm in a comment.
	data, _, err := transform.Bytes(encodings.BOMOverride(encodings.UTF8.NewDecoder()), data)
	if err != nil || bytes.IndexByte(data, 0) >= 0 {
		return nil, fmt.Errorf("%s: it holds NUL bytes; save it as UTF-8, or as UTF-16 with a byte order mark", name)
	}
	data = []byte(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data)))
	l := locator{lines: map[string]int{}, line: 1}
	if err := l.scan(data); err != nil {
		return nil, fmt.Errorf("%s:%d: %w", name, l.line, err)
	}
	d := &document{name: name, lines: l.lines}
	err = toml.Unmarshal(data, &d.values)
	if invalid, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, column := invalid.Position()
		cause := text.Printable(strings.TrimPrefix(invalid.Error(), "toml: "))
		return nil, fmt.Errorf("%s:%d: invalid TOML at column %d: %s%s", name, line, column, cause, hint(strings.Split(string(data), "\n")[line-1]))
	} else if err != nil {
		return nil, fmt.Errorf("%s: %s", name, text.Printable(err.Error()))
	}
	return d, nil
}

// hint names the cure for the commonest mistakes in a line of bad TOML.
func hint(line string) string {
	_, value, _ := strings.Cut(line, "=")
	switch {
	case strings.ContainsAny(line, "\u00a0“”‘’"):
		return "; use plain spaces and straight quotes"
	case toml.Unmarshal([]byte(line), new(map[string]any)) == nil:
	case strings.Contains(value, `"`) && strings.Contains(value, `\`):
		return "; put a path with backslashes in 'single quotes'"
	case strings.TrimSpace(value) != "" && !strings.ContainsAny(value, `"'[{`):
		return `; text, such as "cores", "0-3" or "2s", needs quotes`
	}
	return ""
}

// A locator finds the line of each key, which the decoder does not tell, and holds the
// file to its limits. It leaves errors of syntax to the decoder.
type locator struct {
	parser             unstable.Parser
	lines              map[string]int
	keys, offset, line int
}

func (l *locator) scan(data []byte) (err error) {
	var table []string
	for l.parser.Reset(data); err == nil && l.parser.NextExpression(); {
		if node := l.parser.Expression(); node.Kind == unstable.KeyValue {
			err = l.visit(table, node)
		} else {
			table, err = l.key(nil, node)
		}
	}
	return err
}

func (l *locator) visit(key []string, node *unstable.Node) (err error) {
	if node.Kind == unstable.KeyValue {
		if key, err = l.key(key, node); err != nil {
			return err
		}
		node = node.Value()
	}
	if node.Kind == unstable.String && bytes.ContainsRune(l.parser.Raw(node.Raw), unicode.ReplacementChar) {
		return errors.New("the text is not UTF-8; save the file as UTF-8")
	}
	for children := node.Children(); err == nil && children.Next(); {
		err = l.visit(key, children.Node())
	}
	return err
}

func (l *locator) key(table []string, node *unstable.Node) ([]string, error) {
	key := slices.Clone(table)
	for parts := node.Key(); parts.Next(); {
		offset := int(parts.Node().Raw.Offset)
		l.line += bytes.Count(l.parser.Data()[l.offset:offset], []byte("\n"))
		l.offset, l.keys, key = offset, l.keys+1, append(key, string(parts.Node().Data))
		if l.keys > maxKeys || len(key) > maxDepth || len(dotted(key...)) > maxKey {
			return nil, fmt.Errorf("the limit is %d keys, each of %d parts and %d bytes", maxKeys, maxDepth, maxKey)
		}
		if l.lines[dotted(key...)] == 0 {
			l.lines[dotted(key...)] = l.line
		}
	}
	return key, nil
}

// quote returns UTF-8 text as a TOML string, with escapes for whatever a terminal would act on.
func quote(value string) string {
	out := []byte{'"'}
	for _, r := range value {
		switch {
		case r == '"' || r == '\\':
			out = append(out, '\\', byte(r))
		case unicode.IsPrint(r) && r != unicode.ReplacementChar:
			out = append(out, string(r)...)
		default:
			out = fmt.Appendf(out, `\U%08X`, r)
		}
	}
	return string(append(out, '"'))
}

// dotted returns a key, with quotes around the parts that need them.
func dotted(parts ...string) string {
	const bare = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"
	spelt := slices.Clone(parts)
	for i, part := range parts {
		if part == "" || strings.Trim(part, bare) != "" {
			spelt[i] = quote(part)
		}
	}
	return strings.Join(spelt, ".")
}
