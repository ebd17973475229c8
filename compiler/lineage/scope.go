package lineage

import (
	"slices"
	"strings"

	"xform/compiler/graph"
)

// scope is what the names in one SELECT's expressions can mean.
type scope struct {
	tracer
	ctes   *cte
	outer  *scope
	tables []binding
	all    *relation // what * stands for
	// beside marks the left side of a join, as seen from the right.
	beside bool

	aliases    map[string]column // earlier items of the select list
	parameters []column          // of the lambdas around the expression, innermost last
	each       *column           // what COLUMNS(...) stands for in this copy of an expression
	unnested   flow              // the lists that the select list turns into rows
}

// binding is a table in a FROM clause.
type binding struct {
	name graph.Relation // folded
	*relation
}

// table returns the table that qualifier names.
func (s *scope) table(qualifier []string) *relation {
	parts := make([]string, 3-len(qualifier), 3)
	for _, part := range qualifier {
		parts = append(parts, graph.FoldName(part))
	}
	var loose *relation
	for _, table := range s.tables {
		switch name := table.name; {
		case name.Name != parts[2]:
		case parts[1] == "" || name.Schema == parts[1] && (parts[0] == "" || parts[0] == name.Database):
			return table.relation
		case name.Schema == "" || parts[0] == "" && name.Database == parts[1]:
			loose = table.relation
		}
	}
	return loose
}

// resolve returns what a dotted name means: a column, perhaps qualified, and then its fields.
func (s *scope) resolve(names []string) (column, bool) {
	if len(names) == 0 {
		return column{}, false
	}
	for _, parameter := range slices.Backward(s.parameters) {
		if sameName(parameter.name, names[0]) {
			return descend(parameter, names[1:]), true
		}
	}
	for n := min(3, len(names)-1); n > 0; n-- {
		if table := s.table(names[:n]); table != nil {
			if c, ok := table.find(names[n]); ok {
				return descend(c, names[n+1:]), true
			}
		}
	}
	if c, ok := s.listed(names[0]); ok {
		return descend(c, names[1:]), true
	}
	outside, isOutside := column{}, false
	if s.outer != nil {
		outside, isOutside = s.outer.resolve(names)
	}
	c, possible := s.all.rest.find(names[0])
	switch {
	case !possible || isOutside && len(names) > 1 && s.outer.qualifies(names[0]):
		return outside, isOutside
	case isOutside && !s.outer.beside:
		return unknownColumn(names[len(names)-1]), true
	}
	return descend(c, names[1:]), true
}

func (s *scope) qualifies(name string) bool {
	return s != nil && (s.table([]string{name}) != nil || s.outer.qualifies(name))
}

// listed looks for a name among the known columns, the aliases and the tables.
func (s *scope) listed(name string) (column, bool) {
	if i := s.all.place(name); i >= 0 {
		return s.all.columns[i], true
	}
	if alias, ok := s.aliases[graph.FoldName(name)]; ok {
		// A column would come before the alias, and a table whose columns are not known may have one.
		if hidden, possible := s.all.rest.find(name); possible && (hidden.unknown || !slices.Equal(hidden.from, alias.from)) {
			return unknownColumn(name), true
		}
		return alias, true
	}
	if table := s.table([]string{name}); table != nil {
		return column{name: name, flow: table.whole(), fields: table.columns}, true
	}
	return column{}, isBareFunction(name)
}

// isBareFunction reports the functions that are called without parentheses.
func isBareFunction(name string) bool {
	switch strings.ToLower(name) {
	case "current_date", "current_time", "current_timestamp", "localtime", "localtimestamp",
		"current_catalog", "current_schema", "current_user", "current_role", "session_user":
		return true
	}
	return false
}

func descend(c column, fields []string) column {
	for _, name := range fields {
		c = c.field(name)
	}
	return c
}
