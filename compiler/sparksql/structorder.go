package sparksql

import "strings"

// A NULL field is the smallest in Spark and the largest in DuckDB. So a struct whose fields are
// known is ordered by a key that says of each field whether it is there.

// orderKey returns a value that DuckDB orders as Spark orders e.
func (e *expr) orderKey() *expr {
	if e.kind != structKind || e.fields == nil {
		return e
	}
	return rowKey(e.at, e.fields, mapped(e.fields, (*expr).orderKey))
}

// elementKey is orderKey for a value that has the fields of shape.
func (p *parser) elementKey(value, shape *expr) *expr {
	var fields, keys []*expr
	for i, field := range shape.fields {
		key := p.apply(value.at, "_field_at", value, integer(i+1))
		if fields = append(fields, key); field.kind == structKind && field.fields != nil {
			key = p.elementKey(key, field)
		}
		keys = append(keys, key)
	}
	return rowKey(value.at, fields, keys)
}

func rowKey(at int, fields, keys []*expr) *expr {
	parts := make([]*fragment, len(keys))
	for i, key := range keys {
		parts[i] = cat(fields[i], " IS NOT NULL, ", key)
	}
	return derive(at, structKind, cat("row(", parts, ")"), cat("struct"), keys...)
}

// orderStructs translates the functions that pick or sort by a struct.
func (p *parser) orderStructs(c *call) *expr {
	if strings.HasSuffix(c.name, "_by") {
		if len(c.args) == 2 {
			c.args = []*expr{c.args[0], c.args[1].orderKey()}
		}
		return nil
	}
	if len(c.args) == 0 || c.args[0].fields == nil {
		return nil
	}
	first := c.args[0]
	switch {
	case c.name == "min" || c.name == "max":
		if len(c.args) == 1 && first.kind == structKind {
			c.name, c.args, c.distinct = c.name+"_by", []*expr{first, first.orderKey()}, false
		}
	case first.kind == arrayKind && (len(c.args) == 1 || c.name == "sort_array"):
		// Each element is put behind its key, and taken out again afterwards.
		keyed := p.each(c.at, first, func(element *expr) *expr {
			return p.apply(c.at, "nvl2", element, p.structOf(c.at, []*expr{p.elementKey(element, first), element}), null())
		})
		element := func(pair *expr) *expr { return p.apply(c.at, "_field_at", pair, integer(2)) }
		ordered := p.apply(c.at, c.name, append([]*expr{keyed}, c.args[1:]...)...)
		if ordered.kind == arrayKind {
			return p.each(c.at, ordered, element)
		}
		return element(ordered)
	}
	return nil
}
