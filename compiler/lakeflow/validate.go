package lakeflow

import (
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
)

// validate checks what a dataset and its flows say of themselves.
func (t *table) validate() error {
	var errs diag.List
	errs.Add(graph.CheckExpectations(t.node.Config.Expectations))
	errs.Add(t.validateColumns())
	for key, setting := range t.Properties {
		if strings.EqualFold(key, "delta.enableChangeDataFeed") && isTrue(setting) {
			errs.Add(unsupported(t.Pos, "change data feeds").WithHint("remove %s from the properties of %s", key, t.Name))
		}
	}
	switch {
	case t.Kind == TemporaryView && len(t.Name.bare()) > 1:
		errs.Add(diag.Errorf(t.Pos, "the temporary view %s cannot be in a schema", t.Name).WithHint("name it %s", t.Name.last()))
	case t.Kind == StreamingTable && len(t.flows) == 0:
		errs.Add(diag.Errorf(t.Pos, "nothing feeds the streaming table %s", t.Name).WithHint("give it a query, or add a flow or AUTO CDC INTO %s", t.Name))
	case t.Kind != StreamingTable && t.Query == nil:
		errs.Add(diag.Errorf(t.Pos, "the %s %s has no query", t.Kind, t.Name))
	}
	named := map[string]*Flow{}
	for _, flow := range t.flows {
		if flow.Broken {
			continue
		}
		switch first, twin := t.flows[0], named[graph.FoldName(flow.Name)]; {
		case !first.Broken && (flow.CDC == nil) != (first.CDC == nil):
			errs.Add(diag.Errorf(flow.Pos, "%s cannot take both appended rows and AUTO CDC", t.Name).WithNote(first.Pos, "its other flow is").
				WithHint("declare the target of AUTO CDC without a query"))
		case twin != nil:
			errs.Add(diag.Errorf(flow.Pos, "two flows into %s are named '%s'", t.Name, flow.Name).WithNote(twin.Pos, "the other is").
				WithHint("progress is kept under a flow's name, so give each its own"))
		case flow.CDC != nil && flow.CDC.History != (first.CDC != nil && first.CDC.History) && !first.Broken:
			errs.Add(diag.Errorf(flow.Pos, "the flows into %s store it as both SCD type 1 and type 2", t.Name).WithNote(first.Pos, "the other is"))
		case flow.CDC != nil:
			errs.Add(validateCDC(flow))
		}
		named[graph.FoldName(flow.Name)] = flow
	}
	return errs.Err()
}

func (t *table) validateColumns() error {
	var errs diag.List
	seen := map[string]bool{}
	for _, column := range t.Columns {
		switch isView := t.Kind == View || t.Kind == TemporaryView; {
		case seen[graph.FoldName(column.Name)]:
			errs.Add(diag.Errorf(column.Pos, "%s has two columns named '%s'", t.Name, column.Name).WithHint("letter case does not tell names apart"))
		case isView && (column.Type != "" || column.NotNull || column.Generated.Body != ""):
			errs.Add(diag.Errorf(column.Pos, "a view's column has only a name and a comment").WithHint("cast it in the query"))
		}
		seen[graph.FoldName(column.Name)] = true
	}
	return errs.Err()
}

func validateCDC(flow *Flow) error {
	cdc := flow.CDC
	leftOut := slices.IndexFunc(cdc.Keys, func(key string) bool {
		listed := slices.ContainsFunc(cdc.Columns.Names, func(name string) bool { return graph.FoldName(name) == graph.FoldName(key) })
		return len(cdc.Columns.Names) > 0 && listed == cdc.Columns.Except
	})
	switch {
	case len(cdc.Keys) == 0:
		return diag.Errorf(flow.Pos, "AUTO CDC needs KEYS").WithHint("name the columns that tell one row from another")
	case cdc.Snapshots == nil && cdc.Sequence.Body == "":
		return diag.Errorf(flow.Pos, "AUTO CDC needs SEQUENCE BY").WithHint("name the column that orders the changes of a key")
	case !cdc.History && len(cdc.Track.Names) > 0:
		return diag.Errorf(flow.Pos, "TRACK HISTORY needs STORED AS SCD TYPE 2")
	case cdc.History && cdc.TruncateWhen.Body != "":
		return cdc.TruncateWhen.ErrorAt(0, "APPLY AS TRUNCATE needs STORED AS SCD TYPE 1")
	case leftOut >= 0:
		return diag.Errorf(flow.Pos, "COLUMNS leaves out the key %s", cdc.Keys[leftOut]).WithHint("a table needs its keys")
	}
	return nil
}
