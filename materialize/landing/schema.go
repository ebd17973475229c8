package landing

import (
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
)

// fixedColumns returns the columns of a format that has no others.
func (o *options) fixedColumns() []field {
	switch o.format {
	case textFormat:
		return []field{{"value", simple("VARCHAR")}}
	case binaryFormat:
		return []field{{"path", simple("VARCHAR")}, {"modificationTime", simple("TIMESTAMP")}, {"length", simple("BIGINT")}, {"content", simple("BLOB")}}
	}
	return nil
}

// isReserved reports whether a file's column has the name of one that the reader adds.
func (o *options) isReserved(f field) bool {
	return strings.EqualFold(f.name, o.rescued) || o.Metadata && strings.EqualFold(f.name, "_metadata") ||
		strings.EqualFold(f.name, fileKey) || strings.EqualFold(f.name, rescuedKey)
}

// settle returns the columns to read: those kept from earlier batches, or else the declared ones,
// and those found that the evolution mode lets in. A kept column changes its type only by a hint.
func (o *options) settle(kept, found, partitions []field) ([]field, error) {
	columns := slices.Clone(o.declared)
	add := func(fields []field) (added []string) {
		for _, f := range fields {
			if find(columns, f.name) < 0 && !o.isReserved(f) {
				columns, added = append(columns, f), append(added, f.name)
			}
		}
		return added
	}
	if len(o.declared) == 0 || o.evolution == addNewColumns {
		add(kept)
	}
	if len(columns) == 0 || o.evolution == addNewColumns {
		add(found)
	}
	for _, hint := range o.hints {
		if hinted, ok := withHint(columns, hint.name, hint.dataType); ok {
			columns = hinted
		} else if outer, _, nested := strings.Cut(hint.name, "."); !nested || o.format == csvFormat {
			add([]field{hint})
		} else if at := find(columns, outer); at >= 0 { // or else it waits for that column
			return nil, diag.Errorf(o.pos, "the hint for %s fits nothing in %s, whose type is %s", hint.name, outer, columns[at].sql).
				WithHint("give the whole type of %s, or set inferColumnTypes to true", outer)
		}
	}
	if len(o.declared) > 0 {
		add(slices.DeleteFunc(slices.Clone(kept), func(f field) bool { return find(partitions, f.name) < 0 }))
	}
	if len(kept) == 0 || len(o.declared) > 0 || o.evolution == addNewColumns {
		add(partitions)
	}
	if o.evolution == failOnNewColumns {
		if added := add(slices.Concat(found, partitions)); len(added) > 0 {
			return nil, diag.Errorf(o.pos, "the files have new columns: %s", strings.Join(added, ", ")).
				WithHint("schemaEvolutionMode is failOnNewColumns: name them in schemaHints, or remove the files that have them")
		}
	}
	return slices.DeleteFunc(columns, o.isReserved), nil
}

// withHint gives a type to the field that a name, or a path with dots, leads to.
func withHint(fields []field, name string, t *dataType) ([]field, bool) {
	at := find(fields, name)
	if at < 0 {
		outer, inner, _ := strings.Cut(name, ".")
		if at = find(fields, outer); at < 0 {
			return nil, false
		}
		if t = fields[at].hinted(inner, t); t == nil {
			return nil, false
		}
	}
	fields = slices.Clone(fields)
	fields[at].dataType = t
	return fields, true
}

// hinted returns a struct or a list with another type at a path inside it, or nil if there is no
// such place. A list's step is "element".
func (t *dataType) hinted(path string, hint *dataType) *dataType {
	switch t.base {
	case "STRUCT":
		if members, ok := withHint(t.fields, path, hint); ok {
			return structOf(members)
		} else if !strings.Contains(path, ".") {
			return structOf(append(slices.Clone(t.fields), field{path, hint}))
		}
	case "LIST":
		if elements, ok := withHint([]field{{"element", t.element}}, path, hint); ok {
			return listOf(elements[0].dataType)
		}
	}
	return nil
}

// partitionColumns infers the columns that the files' folders name.
func (o *options) partitionColumns(files []*file) []field {
	var seen shape
	for _, f := range files {
		for i, p := range f.partitions {
			if column := seen.member([]byte(p.name), i); p.value != "" {
				column.addCell(o, []byte(p.value), false)
			}
		}
	}
	typed := *o
	typed.inferTypes = o.inferTypes || o.Reader != graph.AutoLoader
	return seen.inferFields(&typed, csvFormat)
}
