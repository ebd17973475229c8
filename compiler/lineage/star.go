package lineage

import (
	"regexp"
	"slices"
	"strings"

	"xform/compiler/graph"
)

// expand returns the columns that one item of a select list stands for.
func (s *scope) expand(item object) ([]column, others) {
	operands := item.objects("children")
	if item.text("class") == "STAR" && !item.flag("columns") {
		all := s.star(item)
		return all.columns, all.rest
	}
	if len(operands) == 2 && operands[0].text("class") == "STAR" && !operands[0].flag("columns") {
		// As in: * like 'a%'.
		return keep(s.star(operands[0]), func(name string) (bool, bool) { return matches(item, name) }).parts()
	}
	if star := findColumns(item); star != nil {
		return s.repeat(item, star)
	}
	if isUnnest(item.function()) && len(operands) > 0 {
		return s.unnest(item, operands)
	}
	return []column{s.item(item)}, nil
}

func (r *relation) parts() ([]column, others) { return r.columns, r.rest }

// findColumns returns the COLUMNS(...) that makes several expressions of e, or nil.
func findColumns(e object) (star object) {
	switch {
	case e.text("class") == "STAR" && e.flag("columns"):
		return e
	case e.text("class") == "SUBQUERY":
		return findColumns(e.at("child"))
	case e.text("type") != "OPERATOR_UNPACK":
		e.eachOperand(func(operand object) {
			if star == nil {
				star = findColumns(operand)
			}
		})
	}
	return star
}

// repeat returns a copy of item for each column of star.
func (s *scope) repeat(item, star object) (columns []column, rest others) {
	alias, all := item.text("alias"), s.star(star)
	apply := func(c column) column {
		inner := *s
		inner.each = &c
		return inner.value(item).named(c.name)
	}
	for _, c := range all.columns {
		columns = append(columns, apply(c).named(aliasFor(c.name, alias, star)))
	}
	switch {
	case all.rest == nil:
	case alias != "":
		rest = anyUnknown
	default:
		rest = func(name string) (column, bool) {
			c, ok := all.rest(name)
			return apply(c), ok
		}
	}
	return columns, rest
}

// aliasFor fills in the \N of an alias with what the pattern of COLUMNS captures in name.
func aliasFor(name, alias string, star object) string {
	if alias == "" {
		return name
	}
	pairs := []string{`\\`, `\`, `\0`, name}
	if source, ok := star.at("expr").constant(); ok {
		if pattern, err := regexp.Compile(source); err == nil {
			for i, group := range pattern.FindStringSubmatch(name) {
				pairs = append(pairs, `\`+string(rune('0'+i)), group)
			}
		}
	}
	return strings.NewReplacer(pairs...).Replace(alias)
}

// unnest turns a list into its elements and a struct into its fields.
func (s *scope) unnest(item object, operands []object) ([]column, others) {
	whole, recursive := s.value(operands[0]), false
	for _, option := range operands[1:] {
		if recursive = sameName(option.text("alias"), "recursive") && option.at("value")["value"] == true; !recursive {
			return nil, func(name string) (column, bool) {
				return column{name: name, flow: whole.flow}.or(unknownColumn("")), true
			}
		}
	}
	for recursive && whole.item != nil {
		whole = *whole.item
	}
	switch one := s.item(item); {
	case whole.fields == nil:
		return []column{one}, nil
	case recursive:
		return leaves(whole), nil
	}
	return whole.fields, nil
}

func leaves(c column) (all []column) {
	if c.fields == nil {
		return []column{c}
	}
	for _, field := range c.fields {
		all = append(all, leaves(field)...)
	}
	return all
}

// star returns the columns of *, t.*, a struct's s.* or COLUMNS(...).
func (s *scope) star(e object) *relation {
	if chooser := e.at("expr"); chooser != nil {
		return s.choose(chooser)
	}
	all := s.all
	if name := e.text("relation_name"); name != "" {
		if all = s.table([]string{name}); all == nil {
			all = s.members(name)
		}
	}
	// Each change is kept under the folded "table.column", where the table may be empty.
	key := func(table, name string) string { return graph.FoldName(table + "." + name) }
	excluded, renamed, replaced := map[string]bool{}, map[string]string{}, map[string]object{}
	var mentioned []string
	for _, name := range e.texts("exclude_list") {
		excluded[key("", name)] = true
	}
	for _, name := range e.objects("qualified_exclude_list") {
		excluded[key(name.text("table"), name.text("column"))] = true
	}
	for _, entry := range e.objects("rename_list") {
		name := entry.at("key")
		renamed[key(name.text("table"), name.text("column"))], mentioned = entry.text("value"), append(mentioned, name.text("column"))
	}
	for _, entry := range e.objects("replace_list") {
		replaced[key("", entry.text("key"))], mentioned = entry.at("value"), append(mentioned, entry.text("key"))
	}
	columns := slices.Clip(all.columns)
	for _, name := range mentioned {
		if c, possible := all.rest.find(name); possible && all.place(name) < 0 {
			columns = append(columns, c)
		}
	}
	out := &relation{}
	for _, c := range columns {
		bare, qualified := key("", c.name), key(c.table, c.name)
		if excluded[bare] || excluded[qualified] {
			continue
		}
		if replacement := replaced[bare]; replacement != nil {
			c = s.value(replacement).named(c.name)
		}
		for _, name := range []string{c.name, renamed[bare], renamed[qualified]} {
			if name != "" {
				c = c.named(name)
			}
		}
		out.columns = append(out.columns, c)
	}
	if all.rest != nil {
		out.rest = func(name string) (column, bool) {
			c, ok := all.rest(name)
			return c, ok && !excluded[key("", name)] && renamed[key("", name)] == ""
		}
	}
	return out
}

// members returns the fields of the struct of that name.
func (s *scope) members(name string) *relation {
	whole, ok := s.resolve([]string{name})
	switch {
	case !ok:
		return unknownRelation()
	case whole.fields == nil:
		return &relation{rest: func(name string) (column, bool) { return whole.field(name), true }}
	}
	return &relation{columns: whole.fields}
}

// choose returns the columns that the argument of COLUMNS picks: a pattern, a list or a lambda.
func (s *scope) choose(chooser object) *relation {
	operands := chooser.objects("children")
	if source, ok := chooser.constant(); ok {
		if pattern, err := regexp.Compile(source); err == nil {
			return keep(s.all, func(name string) (bool, bool) { return pattern.MatchString(name), true })
		}
	}
	switch {
	case chooser.function() == "list_value":
		out := &relation{}
		for _, operand := range operands {
			name, ok := operand.constant()
			if !ok {
				return unknownRelation()
			}
			out.columns = append(out.columns, s.all.get(name))
		}
		// They come in the table's order, not the list's.
		slices.SortStableFunc(out.columns, func(a, b column) int { return s.all.place(a.name) - s.all.place(b.name) })
		return out
	case chooser.function() == "list_filter" && len(operands) == 2 && operands[0].text("class") == "STAR":
		return keep(s.star(operands[0]), func(name string) (bool, bool) { return matches(operands[1].at("expr"), name) })
	}
	return unknownRelation()
}

// keep returns the columns whose names pass a test, which may be unable to decide.
func keep(all *relation, test func(name string) (passes, decided bool)) *relation {
	out := &relation{}
	for _, c := range all.columns {
		passes, decided := test(c.name)
		if !decided || c.name == "" {
			return unknownRelation()
		}
		if passes {
			out.columns = append(out.columns, c)
		}
	}
	if all.rest != nil {
		out.rest = func(name string) (column, bool) {
			passes, decided := test(name)
			if !decided {
				return anyUnknown(name)
			}
			c, ok := all.rest(name)
			return c, ok && passes
		}
	}
	return out
}
