package delta

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"xform/compiler/graph"
)

const (
	forbiddenInNames = " \t\n,;{}()="
	rewriteHint      = "rewrite the table with --full-refresh"
)

// storable returns the type in which a table keeps a new column.
func storable(column string, t *dataType) (_ *dataType, err error) {
	switch t.name {
	case "":
		return nil, errorf("the column %s has the type %s, which Delta lacks", column, t.plain).WithHint("cast it, for example to VARCHAR")
	case "struct":
		return new(evolution).replace(column, &dataType{}, t)
	case "array", "map":
		out := &dataType{name: t.name, nullItems: true}
		if out.item, err = storable(column, t.item); err == nil && t.key != nil {
			out.key, err = storable(column, t.key)
		}
		return out, err
	}
	return primitive(t.name), nil
}

func newField(within string, f field) (_ field, err error) {
	column := dotted(within, f.name)
	if strings.ContainsAny(f.name, forbiddenInNames) {
		return f, errorf("Delta does not allow the column name %q", column).WithHint("give it an alias without white space or any of ,;{}()=")
	}
	f.metadata = markZoneless(nil, f.dataType)
	f.dataType, err = storable(column, f.dataType)
	return f, err
}

// markZoneless returns a column's metadata for values of the given type.
func markZoneless(metadata map[string]any, t *dataType) map[string]any {
	for t.item != nil {
		t = t.item
	}
	if t.plain == nullType {
		return metadata
	}
	marked := map[string]any{}
	maps.Copy(marked, metadata)
	if delete(marked, zonelessKey); t.name == "timestamp" && t.plain != zoned {
		marked[zonelessKey] = true
	}
	return marked
}

// evolution finds a table's schema once it has taken a batch.
type evolution struct{ policy graph.SchemaPolicy }

// replace gives the batch's columns. Those that the table has keep their constraints.
func (e *evolution) replace(column string, stored, batch *dataType) (_ *dataType, err error) {
	switch {
	case batch.plain == nullType && stored.name != "" || batch.plain == "TIMESTAMP" && stored.name == "timestamp_ntz":
		return stored, nil
	case batch.name == "struct":
	case batch.name == stored.name && batch.item != nil:
		out := *stored
		if out.item, err = e.replace(column, stored.item, batch.item); err == nil && batch.key != nil {
			out.key, err = e.replace(column, stored.key, batch.key)
		}
		return &out, err
	default:
		return storable(column, batch)
	}
	out := &dataType{name: "struct"}
	for _, f := range batch.fields {
		if twin := out.field(f.name); twin != nil {
			return nil, errorf("the columns %s and %s differ only in letter case", twin.name, f.name).WithHint("give one of them an alias")
		}
		if old := stored.field(f.name); old != nil {
			f.nullable, f.metadata = old.nullable, markZoneless(old.metadata, f.dataType)
			f.dataType, err = e.replace(dotted(column, f.name), old.dataType, f.dataType)
		} else {
			f, err = newField(column, f)
		}
		if out.fields = append(out.fields, f); err != nil {
			return nil, err
		}
	}
	return out, nil
}

// extend gives the table's columns, and after them the batch's new ones.
func (e *evolution) extend(column string, stored, batch *dataType) (_ *dataType, err error) {
	out := *stored
	switch {
	case batch.plain == nullType || stored.plain != "" && family(stored) == family(batch):
		return stored, nil
	case stored.name != batch.name:
		return nil, errorf("the column %s is %s in the table, but %s in the new rows", column, stored.sql(), batch.sql()).WithHint("cast it, or " + rewriteHint)
	case stored.item != nil:
		if out.item, err = e.extend(column, stored.item, batch.item); err == nil && stored.key != nil {
			out.key, err = e.extend(column, stored.key, batch.key)
		}
		return &out, err
	}
	out.fields = slices.Clone(stored.fields)
	for i, old := range stored.fields {
		if f := batch.field(old.name); f != nil {
			out.fields[i].dataType, err = e.extend(dotted(column, old.name), old.dataType, f.dataType)
		} else if e.policy != graph.SchemaAppend {
			err = errorf("the new rows lack the table's column %s", dotted(column, old.name)).
				WithHint("set on_schema_change to append_new_columns to leave it NULL, or " + rewriteHint)
		}
		if err != nil {
			return nil, err
		}
	}
	for _, f := range batch.fields {
		if stored.field(f.name) != nil || e.policy == graph.SchemaIgnore {
			continue
		} else if e.policy == graph.SchemaFail {
			return nil, errorf("the table lacks the column %s, and on_schema_change is fail", dotted(column, f.name)).WithHint(rewriteHint)
		}
		if f, err = newField(column, f); err != nil {
			return nil, err
		}
		out.fields = append(out.fields, f)
	}
	return &out, nil
}

// family is the same for types between which a value may fit.
func family(t *dataType) string {
	switch name, _, _ := strings.Cut(t.name, "("); name {
	case "byte", "short", "integer", "long", "decimal", "float", "double":
		return "number"
	case "date", "timestamp", "timestamp_ntz":
		return "time"
	}
	return t.name
}

// plan sets w.next to the table's protocol, metadata and schema after the write.
func (w *Write) plan() (err error) {
	next, config := w.next, w.Config
	described := metadata{ID: uuid.NewString(), Created: time.Now().UnixMilli()}
	next.protocol = &protocol{Reader: 1, Writer: 2}
	stored := &dataType{}
	if w.last != nil {
		described, next.protocol, stored = *w.last.metadata, w.last.protocol, w.last.schema
	}
	change := &evolution{config.OnSchemaChange}
	if w.appends() {
		next.schema, err = change.extend("", stored, w.batch)
	} else {
		next.schema, err = change.replace("", stored, w.batch)
	}
	if err != nil {
		return err
	}
	if described.Partitions, err = w.partitions(); err != nil {
		return err
	}
	properties := map[string]string{}
	maps.Copy(properties, described.Configuration)
	for _, key := range slices.Sorted(maps.Keys(config.Properties)) {
		if properties[key] = config.Properties[key]; err == nil {
			err = checkProperty(key, properties[key])
		}
	}
	described.Format.Provider, described.Format.Options = "parquet", map[string]string{}
	described.Schema, described.Configuration, next.metadata = next.schema.text(), properties, &described
	return err
}

func (w *Write) partitions() ([]string, error) {
	names, schema := []string{}, w.next.schema
	for _, name := range w.Config.PartitionBy {
		f := schema.field(name)
		switch {
		case f == nil:
			var all []string
			for _, other := range schema.fields {
				all = append(all, other.name)
			}
			return nil, errorf("partition_by names %s, which is not a column", name).WithSuggestion(name, all)
		case slices.Contains(names, f.name):
			return nil, errorf("partition_by names %s twice", name)
		case f.dataType.plain == "" || f.dataType.name == "binary":
			return nil, errorf("a table cannot be partitioned by %s, whose type is %s", name, f.dataType.sql())
		}
		names = append(names, f.name)
	}
	if len(names) == len(schema.fields) {
		return nil, errorf("a table cannot be partitioned by all its columns")
	} else if !w.appends() {
		return names, nil
	}
	stored := append([]string{}, w.last.metadata.Partitions...)
	if len(names) > 0 && !slices.EqualFunc(names, stored, strings.EqualFold) {
		return nil, errorf("the table is partitioned by %s, but partition_by is %s", fmt.Sprint(stored), fmt.Sprint(names)).WithHint(rewriteHint)
	}
	return stored, nil
}

// redescribed reports whether the write changes the table's metadata.
func (w *Write) redescribed() bool {
	return w.last == nil || w.last.schema.text() != w.next.metadata.Schema || !slices.Equal(w.last.metadata.Partitions, w.next.metadata.Partitions) ||
		!maps.Equal(w.last.metadata.Configuration, w.next.metadata.Configuration)
}
