package jinja

import (
	"strings"

	"xform/compiler/diag"
	"xform/compiler/value"
)

const filterNames = "abs as_bool as_native as_number as_text attr batch capitalize center count d default dictsort e " +
	"escape filesizeformat first float forceescape format groupby indent int is_list items join last length list " +
	"lower map max min pprint random reject rejectattr replace reverse round safe select selectattr slice sort " +
	"string striptags sum title tojson trim truncate unique upper urlencode urlize wordcount wordwrap xmlattr"

// filterNamed returns a filter, or nil. It is a switch, not a map, to cost nothing at start-up.
func filterNamed(name string) method {
	switch name {
	case "default", "d":
		return filterDefault
	case "as_bool", "as_native", "as_number", "as_text":
		return markFilter
	case "is_list":
		return func(v any, _ Args) any { return is[*value.List](v) }
	case "attr":
		return filterAttr
	case "abs":
		return filterAbs
	case "int":
		return filterInt
	case "float":
		return filterFloat
	case "round":
		return filterRound
	case "filesizeformat":
		return filterFileSize
	}
	if filter := textFilter(name); filter != nil {
		return filter
	}
	if filter := markupFilter(name); filter != nil {
		return filter
	}
	return sequenceFilter(name)
}

func filterDefault(v any, a Args) any {
	a = a.Accept("default_value?", "boolean?")
	if IsUndefined(v) || a.Bool(1) && !value.Truthy(v) {
		return a.Or(0, "")
	}
	return v
}

func filterAttr(v any, a Args) any {
	name := a.Accept("name").Str(0)
	if IsUndefined(v) {
		return a.state.attribute(v, name)
	}
	if attribute, ok := ownAttribute(v, name); ok {
		return attribute
	}
	return missingFrom(v, name)
}

// unknownName is a filter or a test that does not exist.
type unknownName struct {
	kind, name string
	pos        diag.Pos
}

func (u *unknownName) message() *diag.Message {
	message := diag.Errorf(u.pos, "there is no %s named '%s'", u.kind, u.name)
	if u.kind == "test" {
		return message.WithSuggestion(u.name, strings.Fields(testNames))
	}
	if stringMethod(u.name) != nil {
		return message.WithHint("it is a method of strings: write 'text.%s(...)'", u.name)
	}
	if message.Hint = pythonHabit(u.name); message.Hint != "" {
		return message
	}
	return message.WithSuggestion(u.name, strings.Fields(filterNames))
}

// namedByArgument looks up the filter or test that the first argument names,
// and returns it with the other arguments.
func namedByArgument(a Args, kind string, lookup func(string) method) func(any) any {
	name := a.Str(0)
	found := lookup(name)
	a.Name, a.Positional = name, a.Positional[1:]
	return func(item any) any {
		if found == nil {
			throw((&unknownName{kind: kind, name: name}).message())
		}
		return found.call(item, a)
	}
}
