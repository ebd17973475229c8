package lineage

import "xform/compiler/value"

// Value returns the column's name for JSON.
func (r Ref) Value() *value.Dict { return value.NewDict("node", r.Node, "column", r.Column) }

// Value returns the table for JSON.
func (t *Table) Value() *value.Dict {
	columns := make([]any, len(t.Columns))
	for i, c := range t.Columns {
		columns[i] = value.NewDict("name", c.Name, "type", orNull(c.Type), "from", refsValue(c.From), "unknown", c.Unknown)
	}
	return value.NewDict("node", t.Node, "columns", value.NewList(columns...), "complete", !t.Open(),
		"filters", refsValue(t.Filters), "filters_unknown", t.FiltersUnknown, "reason", orNull(t.Reason))
}

func refsValue(refs []Ref) *value.List {
	items := make([]any, len(refs))
	for i, ref := range refs {
		items[i] = ref.Value()
	}
	return value.NewList(items...)
}

func orNull(text string) any {
	if text == "" {
		return nil
	}
	return text
}
