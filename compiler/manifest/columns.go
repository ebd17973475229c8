package manifest

import (
	"xform/compiler/graph"
	"xform/compiler/value"
)

func columnsField() field {
	l := open(
		[]field{
			text("name", func(e *entry) string { return e.column.Name }),
			text("description", func(e *entry) string { return e.column.Description }),
			textOrNull("data_type", func(e *entry) string { return e.column.Type }),
			{key: "constraints", derive: func(buf []byte, e *entry) []byte { return appendConstraints(buf, e.column.Constraints, false) }},
			nested("config", open(tagsAndMeta())),
		},
		tagsAndMeta(), nulls("quote", "granularity"), constants("doc_blocks", "[]"),
	)
	return field{key: "columns", derive: func(buf []byte, e *entry) []byte {
		buf = append(buf, '{')
		for i := range e.Columns {
			e.column = &e.Columns[i]
			buf = l.append(appendKey(buf, e.column.Name), e.column.Details, e)
		}
		return append(buf, '}')
	}}
}

func appendConstraints(buf []byte, constraints []graph.Constraint, ofModel bool) []byte {
	buf = append(buf, '[')
	for _, c := range constraints {
		fields := value.NewDict("type", c.Type, "name", optional(c.Name), "expression", optional(c.Expression),
			"warn_unenforced", true, "warn_unsupported", true, "to", optional(c.To), "to_columns", value.Strings(c.ToColumns))
		if ofModel {
			fields.Set("columns", value.Strings(c.Columns))
		}
		buf = value.AppendJSON(appendComma(buf), fields)
	}
	return append(buf, ']')
}
