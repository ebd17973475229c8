package strategy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/sqlscan"
	"xform/materialize/engine"
)

// timeType is the type of the column that starts versions, or "" if it cannot hold a time.
func (h history) timeType(rows batch) string {
	sqlType := rows.fields[graph.FindField(rows.fields, h.Names.ValidFrom)].Type
	if !strings.HasPrefix(sqlType, "TIME") && sqlType != "DATE" && sqlType != "VARCHAR" {
		return ""
	}
	return sqlType
}

// now is the present as a value of the column that starts versions, or NULL if that holds no times.
func (h history) now(rows batch) string {
	if h.timeType(rows) == "" {
		return "null"
	}
	return "try_cast(" + h.Syntax.Now() + " as " + h.timeType(rows) + ")"
}

// refuseOtherOpenEnd fails if versions were left open under another dbt_valid_to_current, for
// they would pass for closed. No version ends that long after every time that the table knows.
func (h history) refuseOtherOpenEnd(rows batch) Plan {
	if h.timeType(rows) == "" {
		return nil
	}
	target := h.Target.SQL()
	horizon := fmt.Sprintf("select %s + interval '1' year from %s",
		latest("max(try_cast("+h.validFrom+" as timestamp))", "cast("+h.Syntax.Now()+" as timestamp)"), target)
	late := fmt.Sprintf("select cast(t.%s as varchar) from %s as t where try_cast(t.%[1]s as timestamp) > (%[3]s) and not %[4]s", h.validTo, target, horizon, h.isOpen("t"))
	stray := fmt.Sprintf("%s and not exists (select 1 from %s as r where %s and %s) limit 1", late, target, h.key.match("t", "r"), h.isOpen("r"))
	// The first query spares nearly every run the join.
	return ifAny(late+" limit 1", func([]any) Plan {
		return ifAny(stray, func(row []any) Plan {
			end := sqlscan.QuoteString(row[0].(string))
			return fail(h.errorf("the open versions of %s end at %s, which is not its dbt_valid_to_current", h.Node.Name, end).
				WithHint("restore that setting, or run: update %s set %s = %s where %[2]s = %[4]s", target, h.validTo, cmp.Or(h.ValidToCurrent, "null"), end))
		})
	})
}

// ifAny goes on with the first row of a query, if it has one.
func ifAny(query string, then func(row []any) Plan) Plan {
	return ask(query, func(rows *graph.Rows) (Plan, error) {
		if len(rows.Values) == 0 {
			return nil, nil
		}
		return then(rows.Values[0]), nil
	})
}

// record works out what has changed and what is gone, and then writes both.
func (h history) record(rows batch) Plan {
	changes, gone := h.Syntax.Scratch("changes"), h.Syntax.Scratch("gone")
	counts := map[graph.Relation]int{}
	var drops Plan
	store := func(table graph.Relation, query string) Step {
		drops = append(drops, statement("drop table %s", table.SQL()))
		return Step{SQL: h.Syntax.CreateScratch(table, diag.Plain(query)), Then: func(result *graph.Rows) (Plan, error) {
			counts[table], _ = engine.Count(result)
			return nil, nil
		}}
	}
	return h.key.findNulls(rows.sql, func(arriving key) Plan {
		plan := Plan{store(changes, h.changes(rows, arriving))}
		if h.HardDeletes == "invalidate" || h.tombstones() {
			plan = append(plan, store(gone, fmt.Sprintf("select %s from %s as t where %s and not exists (select 1 from %s as r where %s)",
				list(h.source, ", ", quoted), h.Target.SQL(), h.isLive("t", rows.stored), rows.sql, arriving.match("t", "r"))))
		}
		return join(plan, Plan{later(func() Plan {
			switch {
			case counts[gone] > 0:
				both := fmt.Sprintf("(select %s from %s union all select * from %s)", list(h.source, ", ", quoted), changes.SQL(), gone.SQL())
				return h.key.findNulls(both, func(k key) Plan {
					return join(Plan{h.reviseOpen(k, both)}, h.recordChanges(rows, k, changes), h.recordDeletes(rows, k, gone))
				})
			case counts[changes] > 0 || rows.altered:
				return append(Plan{h.reviseOpen(arriving, changes.SQL())}, h.recordChanges(rows, arriving, changes)...)
			}
			return Plan{{Idle: true}}
		})}, drops)
	})
}

func (h history) reviseOpen(k key, rows string) Step {
	part := k.part("t", rows)
	part.Where = h.isOpen("t")
	return h.revise(part)
}

// inOrder is true of a change that starts after the history of its key ends.
func (h history) inOrder() string {
	return fmt.Sprintf("%s > xform_end or xform_end is null and (%[1]s is not null or not xform_live)", h.validFrom)
}

// changes selects the rows of new, changed and returning keys, each with the time at which its
// version starts. That is never before the history of its key ends.
func (h history) changes(rows batch, k key) string {
	target, match := h.Target.SQL(), k.match("t", "r")
	// Another tool may have left a key with two open versions; both close, and one opens.
	changed := fmt.Sprintf(`select r.*, t.%s is not null as xform_live, row_number() over (partition by %s) as xform_copy from %s as r
		left join (select * from %s as t where %s) as t on %s where t.%[1]s is null or %[7]s`,
		h.id, k.over("r"), rows.sql, target, h.isLive("t", rows.stored), match, h.differs(rows.stored))
	ends := fmt.Sprintf("select max(case when %s then t.%s else t.%s end) from %s as t where %s", h.isOpen("t"), h.validFrom, h.validTo, target, match)
	start := fmt.Sprintf("case when %s then %s when xform_live and %[2]s is not null then xform_end else %[3]s end", h.inOrder(), h.validFrom, latest(h.now(rows), "xform_end"))
	return fmt.Sprintf("select *, %s as xform_start from (select r.*, (%s) as xform_end from (%s) as r where xform_copy = 1) as r", start, ends, changed)
}

// recordChanges closes the open version of each changed key and opens another.
func (h history) recordChanges(rows batch, k key, changes graph.Relation) Plan {
	values := list(rows.fields, ", ", func(field graph.Field) string {
		switch graph.FoldName(field.Name) {
		case graph.FoldName(h.Names.ValidFrom):
			return "xform_start"
		case graph.FoldName(h.Names.ID):
			// Two versions that start together still need two IDs.
			return fmt.Sprintf("case when %s then %s else %s end", h.inOrder(), h.id, h.hashOf(h.id, h.Syntax.Now()))
		}
		return quoted(field)
	})
	return Plan{
		statement("merge into %s as t using %s as r on %s and %s when matched then update set %s = r.xform_start",
			h.Target.SQL(), changes.SQL(), k.match("t", "r"), h.isOpen("t"), h.validTo),
		writing("insert into %s (%s) select %s from %s", h.Target.SQL(), list(rows.fields, ", ", quoted), values, changes.SQL()),
	}
}

// recordDeletes closes the versions whose keys are gone, and leaves a tombstone if so configured.
func (h history) recordDeletes(rows batch, k key, gone graph.Relation) Plan {
	end, part := latest(h.now(rows), "t."+h.validFrom), k.part("t", gone.SQL())
	part.Where = h.isLive("t", rows.stored)
	closing := statement("merge into %s as t using (select distinct * from (%s) as r) as %s on %s and %s when matched then update set %s = %s",
		h.Target.SQL(), part.Keys, engine.KeysAlias, part.Match, part.Where, h.validTo, end)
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
		h.Target.SQL(), strings.Join(own, ", "), strings.Join(kept, ", "), h.hashOf(h.id, h.Syntax.Now()), end, part.Condition())
	return Plan{insert, closing}
}
