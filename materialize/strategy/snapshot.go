package strategy

import (
	"fmt"
	"slices"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/sqlscan"
)

const doubledSnapshotHint = "a snapshot needs one row for each key; nothing was changed"

// history plans a snapshot. Its table has dbt's layout, so that either tool can carry it on.
type history struct {
	Job
	*graph.SnapshotConfig
	key    key
	source []graph.Field // the query's own columns
	// The snapshot's own columns, quoted.
	id, updatedAt, validFrom, validTo, isDeleted string
}

func (j Job) snapshot() Plan {
	return describe(j.Query, func(source []graph.Field) (Plan, error) {
		names := j.Node.Config.Snapshot.Names
		h := history{
			Job: j, SnapshotConfig: j.Node.Config.Snapshot, key: j.newKey(j.Node.Config.UniqueKey, source), source: source,
			id: sqlscan.QuoteName(names.ID), updatedAt: sqlscan.QuoteName(names.UpdatedAt), isDeleted: sqlscan.QuoteName(names.IsDeleted),
			validFrom: sqlscan.QuoteName(names.ValidFrom), validTo: sqlscan.QuoteName(names.ValidTo),
		}
		for _, name := range h.ownColumns() {
			if graph.FindField(source, name) >= 0 {
				return nil, j.errorf("the query of %s gives the column %s, which the snapshot needs for itself", j.Node.Name, name).
					WithHint("leave it out of the query, or rename the snapshot's column with snapshot_meta_column_names")
			}
		}
		if !j.Extend {
			return join(j.table(h.versions()), j.refuseDoubled(h.key, j.Target.SQL(), doubledSnapshotHint)), nil
		}
		return j.stage(h.versions(), graph.SchemaAppend, h.advance), nil
	})
}

func (h history) tombstones() bool { return h.HardDeletes == "new_record" }

func (h history) ownColumns() []string {
	own := []string{h.Names.ID, h.Names.UpdatedAt, h.Names.ValidFrom, h.Names.ValidTo}
	if h.tombstones() {
		return append(own, h.Names.IsDeleted)
	}
	return own
}

// versions returns the query's rows as open versions.
func (h history) versions() diag.Text {
	when, open := h.Syntax.Now(), "null"
	if h.UpdatedAt != "" {
		when = qualify(h.UpdatedAt, "r", h.source)
	}
	if h.ValidToCurrent != "" {
		open = h.ValidToCurrent
	}
	own := fmt.Sprintf("%s as %s, %s as %s, %[3]s as %[5]s, coalesce(nullif(%[3]s, %[3]s), %[6]s) as %[7]s",
		h.versionID("r", when), h.id, when, h.updatedAt, h.validFrom, open, h.validTo)
	if h.tombstones() {
		own += ", 'False' as " + h.isDeleted
	}
	return diag.Surround("select r.*, "+own+" from (\n", h.Query, "\n) as r")
}

func (h history) versionID(alias, when string) string {
	parts := make([]string, 0, len(h.key.parts)+1)
	for _, part := range h.key.parts {
		parts = append(parts, qualify(part, alias, h.source))
	}
	return h.hashOf(append(parts, when)...)
}

func (j Job) hashOf(parts ...string) string {
	return j.Syntax.MD5(list(parts, " || '|' || ", func(part string) string { return "coalesce(cast(" + part + " as varchar), '')" }))
}

// latest is the greater of two values, or the one that is not NULL.
func latest(a, b string) string { return fmt.Sprintf("coalesce(greatest(%s, %s), %[1]s, %[2]s)", a, b) }

func (h history) isOpen(alias string) string {
	if h.ValidToCurrent == "" {
		return alias + "." + h.validTo + " is null"
	}
	return fmt.Sprintf("(%s.%s is null or %[1]s.%[2]s = %s)", alias, h.validTo, h.ValidToCurrent)
}

// isLive is true of open versions that are not tombstones. A table may have those from before
// hard_deletes was changed.
func (h history) isLive(alias string, stored []graph.Field) string {
	if !h.tombstones() && (graph.FindField(stored, h.Names.IsDeleted) < 0 || graph.FindField(h.source, h.Names.IsDeleted) >= 0) {
		return h.isOpen(alias)
	}
	return fmt.Sprintf("%s and cast(%s.%s as varchar) is distinct from 'True'", h.isOpen(alias), alias, h.isDeleted)
}

// differs is true where the arriving row r is a later version than the live row t.
func (h history) differs(stored []graph.Field) string {
	if !h.ByCheck {
		return fmt.Sprintf("t.%s < r.%[1]s or (t.%[1]s is null) <> (r.%[1]s is null)", h.updatedAt)
	}
	columns := h.CheckColumns
	if len(columns) == 0 {
		columns = names(h.source)
	}
	if slices.ContainsFunc(columns, func(column string) bool {
		return graph.FindField(h.source, unquoted(column)) >= 0 && graph.FindField(stored, unquoted(column)) < 0
	}) {
		return "true" // as in dbt: a checked column that is new starts a version of every row
	}
	return list(columns, " or ", func(column string) string {
		return "(" + qualify(column, "t", h.source) + " is distinct from " + qualify(column, "r", h.source) + ")"
	})
}

func (h history) advance(rows batch) Plan {
	h.key.fields = slices.DeleteFunc(slices.Clone(rows.fields), func(f graph.Field) bool { return graph.FindField(h.source, f.Name) < 0 })
	for _, name := range h.ownColumns()[:4] {
		if graph.FindField(rows.stored, name) < 0 {
			return fail(h.errorf("the table %s is not this snapshot's: it has no column %s", h.Node.Relation, name).
				WithHint("rename or drop that table, or name its columns in snapshot_meta_column_names"))
		}
	}
	var plan Plan
	if h.tombstones() && graph.FindField(rows.stored, h.Names.IsDeleted) < 0 {
		plan = append(plan, statement("update %s set %s = 'False'", h.Target.SQL(), h.isDeleted))
	}
	if h.Trial {
		return plan
	}
	return join(h.refuseDoubled(h.key, rows.sql, doubledSnapshotHint), h.refuseOtherOpenEnd(rows), plan, h.record(rows))
}
