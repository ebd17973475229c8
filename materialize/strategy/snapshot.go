package strategy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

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
			Job: j, SnapshotConfig: j.Node.Config.Snapshot, key: newKey(j.Node.Config.UniqueKey, source), source: source,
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
	return hashOf(append(parts, when)...)
}

func hashOf(parts ...string) string {
	return "md5(" + list(parts, " || '|' || ", func(part string) string { return "coalesce(cast(" + part + " as varchar), '')" }) + ")"
}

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
	return join(h.refuseDoubled(h.key, rows.sql, doubledSnapshotHint), h.refuseOtherOpenEnd(), plan, h.recordChanges(rows), h.recordDeletes(rows))
}

// refuseOtherOpenEnd fails if versions were left open under another dbt_valid_to_current, for
// they would pass for closed. No version ends that long after every time that the table knows.
func (h history) refuseOtherOpenEnd() Plan {
	target := h.Target.SQL()
	latest := fmt.Sprintf("select greatest(max(try_cast(%s as timestamp)), %s) + interval '1' year from %s", h.validFrom, h.Syntax.Now(), target)
	stray := fmt.Sprintf(`select cast(t.%s as varchar) from %s as t where try_cast(t.%[1]s as timestamp) > (%[3]s) and not %[4]s
		and not exists (select 1 from %[2]s as r where %[5]s and %[6]s) limit 1`, h.validTo, target, latest, h.isOpen("t"), h.key.match("t", "r"), h.isOpen("r"))
	return ask(stray, func(found *graph.Rows) (Plan, error) {
		if len(found.Values) == 0 {
			return nil, nil
		}
		end := sqlscan.QuoteString(found.Values[0][0].(string))
		return nil, h.errorf("the open versions of %s end at %s, which is not its dbt_valid_to_current", h.Node.Name, end).
			WithHint("restore that setting, or run: update %s set %s = %s where %[2]s = %[4]s", target, h.validTo, cmp.Or(h.ValidToCurrent, "null"), end)
	})
}

// now is the present as a value of the column that starts versions, or NULL if that holds no times.
func (h history) now(rows batch) string {
	return "try_cast(" + h.Syntax.Now() + " as " + rows.fields[graph.FindField(rows.fields, h.Names.ValidFrom)].Type + ")"
}

// recordChanges closes the open version of each new, changed or returning key and opens another.
// A version never starts before the history of its key ends.
func (h history) recordChanges(rows batch) Plan {
	changes, target, match := h.Syntax.Scratch("changes"), h.Target.SQL(), h.key.match("t", "r")
	// Another tool may have left a key with two open versions; both close, and one opens.
	changed := fmt.Sprintf(`select distinct on (%s) r.*, t.%s is not null as xform_live from %s as r
		left join (select * from %s as t where %s) as t on %s where t.%[2]s is null or %[7]s`,
		h.key.over("r"), h.id, rows.sql, target, h.isLive("t", rows.stored), match, h.differs(rows.stored))
	ends := fmt.Sprintf("select max(case when %s then t.%s else t.%s end) from %s as t where %s", h.isOpen("t"), h.validFrom, h.validTo, target, match)
	inOrder := fmt.Sprintf("%s > xform_end or xform_end is null and (%[1]s is not null or not xform_live)", h.validFrom)
	start := fmt.Sprintf(`case when %[3]s then %[1]s when xform_live and %[1]s is not null then xform_end else greatest(%[2]s, xform_end) end`,
		h.validFrom, h.now(rows), inOrder)
	values := list(rows.fields, ", ", func(field graph.Field) string {
		switch graph.FoldName(field.Name) {
		case graph.FoldName(h.Names.ValidFrom):
			return "xform_start"
		case graph.FoldName(h.Names.ID):
			// Two versions that start together still need two IDs.
			return fmt.Sprintf("case when %s then %s else %s end", inOrder, h.id, hashOf(h.id, h.Syntax.Now()))
		}
		return quoted(field)
	})
	starts := fmt.Sprintf("select *, %s as xform_start from (select r.*, (%s) as xform_end from (%s) as r) as r", start, ends, changed)
	return Plan{
		{SQL: h.Syntax.CreateScratch(changes, diag.Plain(starts))},
		statement("update %s as t set %s = r.xform_start from %s as r where %s and %s", target, h.validTo, changes.SQL(), match, h.isOpen("t")),
		writing("insert into %s (%s) select %s from %s", target, list(rows.fields, ", ", quoted), values, changes.SQL()),
		statement("drop table %s", changes.SQL()),
	}
}

// recordDeletes closes the versions whose keys are gone, and leaves a tombstone if so configured.
func (h history) recordDeletes(rows batch) Plan {
	if h.HardDeletes != "invalidate" && !h.tombstones() {
		return nil
	}
	end := fmt.Sprintf("greatest(%s, t.%s)", h.now(rows), h.validFrom)
	gone := fmt.Sprintf("%s and not exists (select 1 from %s as r where %s)", h.isLive("t", rows.stored), rows.sql, h.key.match("t", "r"))
	closing := statement("update %s as t set %s = %s where %s", h.Target.SQL(), h.validTo, end, gone)
	if !h.tombstones() {
		return Plan{closing}
	}
	own := []string{h.id, h.updatedAt, h.validFrom, h.isDeleted}
	var kept []string
	for _, field := range rows.stored {
		if !slices.ContainsFunc(own, func(name string) bool { return strings.EqualFold(name, quoted(field)) }) {
			kept = append(kept, quoted(field))
		}
	}
	insert := statement("insert into %s (%s, %s) select %s, %s, %[5]s, 'True', %[3]s from %[1]s as t where %[6]s",
		h.Target.SQL(), strings.Join(own, ", "), strings.Join(kept, ", "), hashOf(h.id, h.Syntax.Now()), end, gone)
	return Plan{insert, closing}
}
