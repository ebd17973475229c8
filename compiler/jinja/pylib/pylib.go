// Package pylib is the part of Python's library that dbt gives to templates.
package pylib

import (
	"crypto/md5"
	"encoding/hex"
	"errors"
	"slices"
	"strings"

	"xform/compiler/jinja"
	"xform/compiler/value"
)

// Names returns the names that Lookup knows.
func Names() []string {
	return strings.Fields("diff_of_two_dicts fromjson fromyaml local_md5 modules set set_strict tojson toyaml zip zip_strict")
}

// Lookup returns one of the globals of dbt that depend on nothing but their arguments.
func Lookup(name string) (any, bool) {
	var function jinja.Builtin
	switch name {
	case "modules":
		return &module{"modules", "datetime itertools pytz re", moduleNamed}, true
	case "tojson":
		function = toJSON
	case "fromjson":
		function = fromJSON
	case "toyaml":
		function = toYAML
	case "fromyaml":
		function = fromYAML
	case "zip":
		function = zipOrDefault
	case "zip_strict":
		function = zip
	case "set":
		function = setOrDefault
	case "set_strict":
		function = func(a jinja.Args) any { return a.Set(a.Accept("value").At(0)) }
	case "local_md5":
		function = localMD5
	case "diff_of_two_dicts":
		function = diffOfTwoDicts
	default:
		return nil, false
	}
	return function, true
}

// module is a fixed set of members, each made when it is asked for.
type module struct {
	name    string
	members string
	member  func(name string) any // nil for an unknown name
}

func (m *module) Attr(name string) (any, bool) { return found(m.member(name)) }

func (m *module) Contains(name any) bool { return m.member(value.Str(name)) != nil }

func (m *module) Names() []string { return strings.Fields(m.members) }

func (m *module) TypeName() string { return m.name }

func found(member any) (any, bool) { return member, member != nil }

func moduleNamed(name string) any {
	switch name {
	case "re":
		return &module{"modules.re", "compile escape findall finditer fullmatch match search split sub subn", regexMember}
	case "datetime":
		return &module{"modules.datetime", "date datetime time timedelta", datetimeMember}
	case "pytz":
		return &module{"modules.pytz", "FixedOffset timezone utc", pytzMember}
	case "itertools":
		return &module{"modules.itertools", itertoolsNames, itertoolsMember}
	}
	return nil
}

// builtin gives a function the type that templates can call.
func builtin(function jinja.Builtin) any { return function }

// constantMethod is a method without arguments.
func constantMethod(result any) any {
	return builtin(func(a jinja.Args) any {
		a.Accept()
		return result
	})
}

func toJSON(a jinja.Args) any {
	a = a.Accept("value", "default?", "sort_keys?")
	text, err := value.Dumps(a.At(0), value.DumpOptions{SortKeys: a.Bool(2)})
	a.Spend(len(text))
	if errors.Is(err, value.ErrCircular) {
		return a.At(1)
	}
	if err != nil {
		jinja.Raise("%w", err)
	}
	return text
}

func fromJSON(a jinja.Args) any {
	a = a.Accept("string", "default?")
	a.Spend(len(a.Str(0)))
	parsed, err := value.ParseJSON([]byte(a.Str(0)))
	if err != nil {
		return a.At(1)
	}
	return parsed
}

func zipOrDefault(a jinja.Args) any {
	fallback := a.Keyword("default", nil)
	for _, argument := range a.Positional {
		if !jinja.IsIterable(argument) {
			return fallback
		}
	}
	return zip(a)
}

func zip(a jinja.Args) any {
	sources := iterateAll(a, a.Variadic())
	return jinja.NewIterator("zip", func() (any, bool) {
		row := make(value.Tuple, len(sources))
		for i, next := range sources {
			var ok bool
			if row[i], ok = next(); !ok {
				return nil, false
			}
		}
		return row, len(row) > 0
	})
}

func setOrDefault(a jinja.Args) any {
	if a = a.Accept("value", "default?"); !jinja.IsIterable(a.At(0)) {
		return a.At(1)
	}
	items := a.Items(a.At(0))
	if slices.ContainsFunc(items, func(item any) bool { return !value.Hashable(item) }) {
		return a.At(1)
	}
	return a.Set(value.Tuple(items))
}

func localMD5(a jinja.Args) any {
	text := a.Accept("value").Str(0)
	a.Spend(20 + len(text)/4)
	sum := md5.Sum([]byte(text))
	return hex.EncodeToString(sum[:])
}

// diffOfTwoDicts returns the items in the lists of the first dict that the second lacks, ignoring case.
func diffOfTwoDicts(a jinja.Args) any {
	a = a.Accept("dict_a", "dict_b")
	fold := func(v any) string { return jinja.Casefold(value.Str(v)) }
	present := map[string]map[string]bool{}
	for key, items := range a.Dict(a.At(1)).All() {
		present[fold(key)] = map[string]bool{}
		for _, item := range a.Items(items) {
			present[fold(key)][fold(item)] = true
		}
	}
	difference := value.NewDict()
	for key, items := range a.Dict(a.At(0)).All() {
		known, shared := present[fold(key)]
		if !shared {
			difference.Set(key, items)
		} else if rest := slices.DeleteFunc(a.Items(items), func(item any) bool { return known[fold(item)] }); len(rest) > 0 {
			difference.Set(key, value.NewList(rest...))
		}
	}
	return difference
}
