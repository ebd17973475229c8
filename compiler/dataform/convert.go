package dataform

import (
	"maps"
	"slices"
	"strconv"

	"github.com/dop251/goja"

	"xform/compiler/value"
)

// Bounds on a value that a script hands over.
const (
	maxValueDepth = 100
	maxValueItems = 1_000_000
)

// opaque stands for a function or a symbol where data is expected.
type opaque struct{}

// export returns a script's value as plain data. Null and undefined give nil.
func (e *evaluator) export(v goja.Value) any {
	budget := maxValueItems
	return e.exportWithin(v, maxValueDepth, &budget)
}

func (e *evaluator) exportWithin(v goja.Value, depth int, budget *int) any {
	if *budget--; depth == 0 || *budget < 0 {
		e.failf("this value contains itself, or is too large")
	}
	switch v := v.(type) {
	case nil:
		return nil
	case goja.String:
		return e.text(v)
	case *goja.Symbol:
		return opaque{}
	case *goja.Object:
		switch {
		case isFunction(v):
			return opaque{}
		case isArray(v):
			list := value.NewList()
			for _, item := range e.items(v) {
				list.Items = append(list.Items, e.exportWithin(item, depth-1, budget))
			}
			return list
		}
		dict := value.NewDict()
		for _, key := range v.Keys() {
			if item := e.exportWithin(v.Get(key), depth-1, budget); item != nil {
				dict.Set(key, item)
			}
		}
		return dict
	}
	if n, ok := v.Export().(int64); ok {
		return int(n)
	}
	return v.Export()
}

func isFunction(v goja.Value) bool {
	_, ok := goja.AssertFunction(v)
	return ok
}

func isArray(v goja.Value) bool {
	object, ok := v.(*goja.Object)
	return ok && object.ClassName() == "Array"
}

func (e *evaluator) items(array goja.Value) []goja.Value {
	object := array.(*goja.Object)
	length := object.Get("length").ToInteger()
	if length > maxValueItems {
		e.failf("this list has more than %d items", maxValueItems)
	}
	items := make([]goja.Value, length)
	for i := range items {
		if items[i] = object.Get(strconv.Itoa(i)); items[i] == nil {
			items[i] = goja.Undefined()
		}
	}
	return items
}

// text returns a value as a template string prints it.
func (e *evaluator) text(v goja.Value) string {
	v = v.ToString()
	if text, ok := v.(goja.String); ok {
		e.checkLength(text.Length())
	}
	return v.String()
}

// toScript returns plain data as a script's own arrays and objects.
func (e *evaluator) toScript(v any) goja.Value {
	switch v := v.(type) {
	case nil, bool, int, float64, string:
		return e.vm.ToValue(v)
	case *value.List:
		items := make([]any, len(v.Items))
		for i, item := range v.Items {
			items[i] = e.toScript(item)
		}
		return e.vm.NewArray(items...)
	case *value.Dict:
		object := e.vm.NewObject()
		for key, item := range v.All() {
			e.set(object, value.Str(key), e.toScript(item))
		}
		return object
	}
	return e.vm.ToValue(value.Str(v))
}

func (e *evaluator) set(object *goja.Object, key string, v any) {
	if err := object.Set(key, v); err != nil {
		e.errs.Add(err)
	}
}

// asTexts reads a string or a list of strings.
func asTexts(v any) ([]string, bool) {
	items := asItems(v)
	texts := make([]string, len(items))
	for i, item := range items {
		text, ok := item.(string)
		if !ok {
			return nil, false
		}
		texts[i] = text
	}
	return texts, true
}

// asItems reads a list, or one value as a list of it.
func asItems(v any) []any {
	if list, ok := v.(*value.List); ok {
		return list.Items
	}
	if v == nil {
		return nil
	}
	return []any{v}
}

// describe shows a value in a message.
func describe(v any) string {
	if _, ok := v.(opaque); ok {
		return "a function"
	}
	text := []rune(string(value.AppendJSON(nil, v)))
	if len(text) > 60 {
		return string(text[:60]) + "..."
	}
	return string(text)
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
