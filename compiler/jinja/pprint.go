package jinja

import (
	"slices"
	"strings"
	"unicode/utf8"

	"xform/compiler/value"
)

const prettyWidth = 80

// filterPrettyPrint is Python's pprint, except that it does not break long strings.
func filterPrettyPrint(v any, a Args) any {
	p := prettyPrinter{state: a.Accept().state}
	p.print(p.withSortedKeys(v), 0, 0)
	return p.out.String()
}

type prettyPrinter struct {
	*state
	out strings.Builder
}

func (p *prettyPrinter) withSortedKeys(v any) any {
	p.spend(insertSteps)
	p.descend()
	if items, ok := value.AsSlice(v); ok {
		items = slices.Clone(items)
		for i, item := range items {
			items[i] = p.withSortedKeys(item)
		}
		v = sameKind(v, items)
	} else if dict, ok := v.(*value.Dict); ok {
		keys, _ := value.SortedKeys(dict) // keys without an order stay roughly as they are
		sorted := value.NewDictSized(len(keys))
		for _, key := range keys {
			item, _ := dict.Get(key)
			sorted.Set(key, p.withSortedKeys(item))
		}
		v = sorted
	}
	p.depth--
	return v
}

// print writes v, which starts at column indent and is followed by trailing characters.
func (p *prettyPrinter) print(v any, indent, trailing int) {
	text := p.conversion(v, 'r')
	CheckText(p.out.Len() + len(text))
	items, isSequence := value.AsSlice(v)
	dict, isDict := v.(*value.Dict)
	if !isSequence && !isDict || indent+utf8.RuneCountInString(text)+trailing <= prettyWidth {
		p.out.WriteString(text)
		return
	}
	end := text[len(text)-1:]
	if isDict {
		items = dict.Keys()
	} else if end == ")" && len(items) == 1 {
		end = ",)"
	}
	p.out.WriteString(text[:1])
	for i, item := range items {
		if i > 0 {
			p.out.WriteString(",\n" + strings.Repeat(" ", indent+1))
		}
		column, after := indent+1, 1
		if i == len(items)-1 {
			after = trailing + len(end)
		}
		if isDict {
			label := value.Repr(item) + ": "
			p.out.WriteString(label)
			column += utf8.RuneCountInString(label)
			item, _ = dict.Get(item)
		}
		p.print(item, column, after)
	}
	p.out.WriteString(end)
}
