package value

import (
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"unicode/utf16"
)

// ErrCircular is the error of a container that holds itself or is nested too deeply.
var ErrCircular = errors.New("the value contains itself or is nested too deeply")

// ErrTooLong is the error of a text that would be longer than MaxText.
var ErrTooLong = fmt.Errorf("the text would be longer than the limit of %d MB", MaxText>>20)

// DumpOptions are the options of Python's json.dumps.
type DumpOptions struct {
	SortKeys bool
	Pretty   bool // one item per line
	Indent   string
}

// Dumps is Python's json.dumps: ASCII only, with spaces, and an error for what JSON cannot hold.
func Dumps(v any, options DumpOptions) (string, error) {
	d := dumper{DumpOptions: options}
	err := d.dump(v)
	return string(d.out), err
}

type dumper struct {
	DumpOptions
	printer
}

func (d *dumper) dump(v any) error {
	if len(d.out) > MaxText {
		return ErrTooLong
	}
	switch typed := v.(type) {
	case nil, bool, int, *big.Int, Decimal:
		d.out = AppendJSON(d.out, v)
	case float64:
		text := strings.Replace(FormatFloat(typed), "inf", "Infinity", 1)
		d.write(strings.Replace(text, "nan", "NaN", 1))
	case string, Stringlike:
		d.dumpString(Str(v))
	case *List:
		return d.dumpEach(typed, "[]", typed.Items, d.dump)
	case Tuple:
		return d.dumpEach(nil, "[]", typed, d.dump)
	case *Dict:
		return d.dumpDict(typed)
	case Mapper:
		return d.dumpDict(typed.Mapping())
	default:
		return fmt.Errorf("an object of type '%s' cannot be written as JSON", TypeName(v))
	}
	return nil
}

func (d *dumper) dumpString(text string) {
	d.write(`"`)
	for _, r := range text {
		switch {
		case r >= ' ' && r <= '~' && r != '"' && r != '\\':
			d.out = append(d.out, byte(r))
		case r > 0xffff:
			high, low := utf16.EncodeRune(r)
			d.out = appendJSONEscape(appendJSONEscape(d.out, high), low)
		default:
			d.out = appendJSONEscape(d.out, r)
		}
	}
	d.write(`"`)
}

// SortedKeys returns the keys of d in ascending order, or an error if they have none.
func SortedKeys(d *Dict) ([]any, error) {
	var failure error
	keys := d.Keys()
	slices.SortStableFunc(keys, func(a, b any) int {
		order, err := Compare(a, b)
		if err != nil {
			failure = err
		}
		return order
	})
	return keys, failure
}

func (d *dumper) dumpDict(dict *Dict) (err error) {
	keys := dict.Keys()
	if d.SortKeys {
		if keys, err = SortedKeys(dict); err != nil {
			return err
		}
	}
	return d.dumpEach(dict, "{}", keys, func(key any) error {
		if _, isString := AsString(key); !isString && key != nil && !IsNumber(key) {
			return fmt.Errorf("a key of type '%s' cannot be written as JSON", TypeName(key))
		}
		d.dumpString(jsonKey(key))
		d.write(": ")
		v, _ := dict.Get(key)
		return d.dump(v)
	})
}

func (d *dumper) dumpEach(container any, brackets string, items []any, dump func(any) error) error {
	if len(items) == 0 {
		d.write(brackets)
		return nil
	}
	if !d.enter(container) {
		return ErrCircular
	}
	d.write(brackets[:1])
	for i, item := range items {
		if i > 0 && d.Pretty {
			d.write(",")
		} else if i > 0 {
			d.write(", ")
		}
		d.newline()
		if err := dump(item); err != nil {
			return err
		}
	}
	d.leave()
	d.newline()
	d.write(brackets[1:])
	return nil
}

func (d *dumper) newline() {
	if !d.Pretty {
		return
	}
	d.write("\n")
	for i := 0; i < len(d.path) && len(d.out) <= MaxText; i++ {
		d.write(d.Indent)
	}
}
