package tomlfile

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/spindle/spindle/internal/text"
)

// A Type is a type of value, or a set of them.
type Type int

// The types. Time stands for dates too.
const (
	String Type = 1 << iota
	Integer
	Bool
	Array
	Table
	Float
	Time
)

// A Value is what a key is set to.
type Value struct {
	Type  Type
	Text  string  // of a scalar; an integer is in decimal
	Items []Value // of an array; an array or a table in it has only its type
}

// An Entry is a key with its value, or the opening of a table.
type Entry struct {
	Key []string // with the names of the tables around it
	Value
	Where string // file:line
}

// The library's decoder tells the line of no key that it accepts, and of only the
// second of two equal ones. So this reader takes the syntax from the library's
// parser, and itself keeps track of what is defined.
type reader struct {
	name    string
	parser  unstable.Parser
	entries []Entry
	defined map[string]definition
	section int // counts the headers and inline tables

	offset, line int // of the last key
}

type definition struct {
	line     int
	closed   bool // a value or an inline table, to which nothing can be added
	implied  bool // by the header of a table inside it, so it may yet get its own
	dottedIn int  // the section whose dotted keys have made this table, or -1
}

// Parse is [Read] for the contents of a file.
func Parse(name string, data []byte) ([]Entry, error) {
	text, err := decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	r := &reader{name: name, defined: map[string]definition{}, line: 1}
	r.parser.Reset(text)
	if err := r.document(); err != nil {
		return nil, fmt.Errorf("%s:%d: %w", name, r.line, err)
	}
	return r.entries, nil
}

func (r *reader) document() (err error) {
	var table []string
	section := 0
	for err == nil && r.parser.NextExpression() {
		node := r.parser.Expression()
		if node.Kind == unstable.KeyValue {
			err = r.keyValue(table, section, node)
			continue
		}
		r.section++
		section = r.section
		table, err = r.header(node)
	}
	if syntax, ok := errors.AsType[*unstable.ParserError](r.parser.Error()); ok {
		return r.explain(syntax)
	}
	return errors.Join(err, r.parser.Error())
}

// explain moves to a syntax error and quotes nothing of its line, which may be secret.
func (r *reader) explain(syntax *unstable.ParserError) error {
	content := r.parser.Data()
	at := min(max(cap(content)-cap(syntax.Highlight), 0), len(content)) // the highlight is a part of text
	r.line = 1 + bytes.Count(content[:at], []byte("\n"))
	before := content[bytes.LastIndexByte(content[:at], '\n')+1 : at]
	message := text.Printable(syntax.Message)
	first, _ := utf8.DecodeRune(content[at:])
	switch _, value, inValue := bytes.Cut(before, []byte("=")); {
	case at < len(content) && first >= utf8.RuneSelf && strings.Contains(message, "U+"): // the library names its first byte
		message = fmt.Sprintf("unexpected character %#U; outside quotes, use only ASCII, with plain spaces and straight quotes", first)
	case bytes.ContainsRune(value, '"') && first == '\\':
		message += "; put a path with backslashes in 'single quotes'"
	case inValue && first != '\n' && !bytes.ContainsAny(value, `"'[{`):
		message += `; text, such as "cores", "0-3" or "2s", needs quotes`
	}
	return fmt.Errorf("invalid TOML at column %d: %s", utf8.RuneCount(before)+1, message)
}

func (r *reader) header(node *unstable.Node) ([]string, error) {
	key, err := r.key(nil, node)
	if err != nil {
		return nil, err
	}
	if node.Kind == unstable.ArrayTable {
		return nil, fmt.Errorf("%s has double brackets, for an array of tables; use single ones", Show(key))
	}
	for n := 1; n < len(key); n++ {
		if first, found := r.defined[Key(key[:n]...)]; first.closed {
			return nil, repeated(key[:n], first)
		} else if !found {
			r.defined[Key(key[:n]...)] = definition{line: r.line, implied: true, dottedIn: -1}
		}
	}
	if r.defined[Key(key...)].implied {
		delete(r.defined, Key(key...))
	}
	return key, r.define(key, Value{Type: Table}, definition{dottedIn: -1})
}

func (r *reader) keyValue(table []string, section int, node *unstable.Node) error {
	key, err := r.key(table, node)
	if err != nil {
		return err
	}
	for n := len(table) + 1; n < len(key); n++ {
		if first, found := r.defined[Key(key[:n]...)]; found && first.dottedIn == section {
			continue
		}
		if err := r.define(key[:n], Value{Type: Table}, definition{dottedIn: section}); err != nil {
			return err
		}
	}
	value, err := r.value(node.Value())
	for items := node.Value().Children(); value.Type == Array && err == nil && items.Next(); {
		var item Value
		item, err = r.value(items.Node())
		value.Items = append(value.Items, item)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", Show(key), err)
	}
	if err = r.define(key, value, definition{closed: true, dottedIn: -1}); err != nil || value.Type != Table {
		return err
	}
	r.section++
	for inner, members := r.section, node.Value().Children(); err == nil && members.Next(); {
		err = r.keyValue(key, inner, members.Node())
	}
	return err
}

// key returns the whole key of a node, and moves to its line.
func (r *reader) key(table []string, node *unstable.Node) ([]string, error) {
	key := slices.Clone(table)
	for parts := node.Key(); parts.Next(); {
		part := parts.Node()
		r.line += bytes.Count(r.parser.Data()[r.offset:part.Raw.Offset], []byte("\n"))
		r.offset = int(part.Raw.Offset)
		if key = append(key, string(part.Data)); len(key) > MaxDepth {
			return nil, fmt.Errorf("tables are nested deeper than the limit of %d", MaxDepth)
		}
		if err := r.checkText(part); err != nil {
			return nil, err
		}
	}
	if len(Key(key...)) > MaxKey {
		return nil, fmt.Errorf("a key is longer than the limit of %d bytes", MaxKey)
	}
	return key, nil
}

func (r *reader) checkText(node *unstable.Node) error {
	if bytes.ContainsRune(r.parser.Raw(node.Raw), utf8.RuneError) {
		return errors.New("the text is not UTF-8; save the file as UTF-8")
	}
	return nil
}

func (r *reader) define(key []string, value Value, d definition) error {
	if first, found := r.defined[Key(key...)]; found {
		return repeated(key, first)
	}
	d.line = r.line
	r.defined[Key(key...)] = d
	r.entries = append(r.entries, Entry{key, value, r.name + ":" + strconv.Itoa(r.line)})
	return nil
}

func repeated(key []string, first definition) error {
	return fmt.Errorf("%s is repeated: it is already defined on line %d; merge the two", Show(key), first.line)
}

func (r *reader) value(node *unstable.Node) (Value, error) {
	switch content := string(node.Data); node.Kind {
	case unstable.String:
		return Value{Type: String, Text: content}, r.checkText(node)
	case unstable.Bool:
		return Value{Type: Bool, Text: content}, nil
	case unstable.Integer:
		n, err := strconv.ParseInt(content, 0, 64) // what the parser lets through means the same in Go
		if err != nil {
			return Value{}, fmt.Errorf("%s is not an integer of 64 bits", text.Quote(content))
		}
		return Value{Type: Integer, Text: strconv.FormatInt(n, 10)}, nil
	case unstable.Array:
		return Value{Type: Array}, nil
	case unstable.InlineTable:
		return Value{Type: Table}, nil
	case unstable.Float:
		return Value{Type: Float, Text: content}, nil
	default:
		return Value{Type: Time, Text: content}, nil
	}
}
