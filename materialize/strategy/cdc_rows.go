package strategy

import (
	"fmt"
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/sqlscan"
)

const carried = sequenceColumn + ", " + actionColumn

// rows returns the table's rows for the keys of events, which has all their events. The
// truncations are those in log.
func (c Changes) rows(events, log diag.Text, fields []graph.Field) diag.Text {
	cdc, data := c.Flow.CDC, dataOf(fields)
	columns := list(data, ", ", quoted)
	if !cdc.History {
		// An event that a truncation follows counts as a delete.
		var out diag.Builder
		out.Append(diag.Surround(fmt.Sprintf("select %s, %s, case when %[2]s < (select max(%[2]s) from (\n", columns, sequenceColumn), log,
			fmt.Sprintf("\n) as l where %s = %s) then %s else %[1]s end as %[1]s", actionColumn, actTruncate, actDelete)))
		out.Append(diag.Surround(" from (\n", events, "\n) as r where "+actionColumn+" <> "+actTruncate))
		events = out.Text()
	}
	if cdc.History || cdc.IgnoreNulls != nil {
		events = c.first(events, data, ", "+sequenceColumn, "")
	}
	if cdc.IgnoreNulls != nil {
		events = c.filled(events, data)
	}
	if cdc.History {
		return c.versions(events, data)
	}
	return layer(columns, c.latest(events, data), "where "+actionColumn+" = "+actUpsert)
}

func layer(columns string, from diag.Text, rest string) diag.Text {
	return diag.Surround("select "+columns+" from (\n", from, "\n) as r "+rest)
}

// latest keeps each key's last event.
func (c Changes) latest(events diag.Text, data []graph.Field) diag.Text {
	return c.first(events, data, "", sequenceColumn+" desc, ")
}

// first keeps one event of each key and group. Values break a tie, which arrival must not.
func (c Changes) first(events diag.Text, data []graph.Field, group, order string) diag.Text {
	columns := list(data, ", ", quoted) + ", " + carried
	rank := fmt.Sprintf("row_number() over (partition by %s%s order by %s%s desc, %s desc) as __xform_rank",
		sqlscan.QuoteNames(c.Flow.CDC.Keys), group, order, actionColumn, c.Syntax.Exact("r", data))
	return layer(columns, layer(columns+", "+rank, events, ""), "where __xform_rank = 1")
}

// inOrder is the window of a key's events, split further by group.
func (c Changes) inOrder(group string) string {
	return fmt.Sprintf("window w as (partition by %s%s order by %s)", sqlscan.QuoteNames(c.Flow.CDC.Keys), group, sequenceColumn)
}

// filled gives each NULL the last value that the key has had since it was last deleted.
func (c Changes) filled(events diag.Text, data []graph.Field) diag.Text {
	lives := layer(fmt.Sprintf("*, count(case when %s = %s then 1 end) over w as __xform_life, row_number() over w as __xform_place", actionColumn, actDelete), events, c.inOrder(""))
	return layer(list(data, ", ", func(field graph.Field) string {
		if named(c.Flow.CDC.Keys, field.Name) || !inSet(*c.Flow.CDC.IgnoreNulls, field.Name) {
			return quoted(field)
		}
		return lastValue(quoted(field), field.Type) + " as " + quoted(field)
	})+", "+carried, lives, c.inOrder(", __xform_life"))
}

// lastValue is the last value so far that is not NULL, member by member in a struct.
func lastValue(value, sqlType string) string {
	given := fmt.Sprintf("case when %s = %s and %s is not null then __xform_place end", actionColumn, actUpsert, value)
	members := membersOf(sqlType)
	if members == nil {
		return fmt.Sprintf("max_by(%s, %s) over w", value, given)
	}
	return fmt.Sprintf("case when count(%s) over w > 0 then cast(row(%s) as %s) end", given,
		list(members, ", ", func(member graph.Field) string { return lastValue("("+value+")."+quoted(member), member.Type) }), sqlType)
}

// versions makes one row of each run of upserts that agree on the tracked columns. It starts with
// the first, has the values of the last, and ends at the event that follows.
func (c Changes) versions(events diag.Text, data []graph.Field) diag.Text {
	differs := []string{fmt.Sprintf("%s = %s or lag(%[1]s) over w is distinct from %[3]s", actionColumn, actDelete, actUpsert)}
	for _, field := range data {
		if !named(c.Flow.CDC.Keys, field.Name) && inSet(c.Flow.CDC.Track, field.Name) {
			differs = append(differs, fmt.Sprintf("lag(%s) over w is distinct from %[1]s", quoted(field)))
		}
	}
	marked := layer("*, "+strings.Join(differs, " or ")+" as __xform_opens", events, c.inOrder(""))
	bounded := layer(fmt.Sprintf(`*, max(case when __xform_opens then %s end) over w as "%s", lead(%[1]s) over w as "%[3]s", lead(__xform_opens) over w as __xform_closes`,
		sequenceColumn, startColumn, endColumn), marked, c.inOrder(""))
	return layer(list(data, ", ", quoted)+", "+sqlscan.QuoteNames([]string{startColumn, endColumn}), bounded,
		fmt.Sprintf("where %s = %s and coalesce(__xform_closes, true)", actionColumn, actUpsert))
}

// membersOf returns the members of a struct type, and nil for any other type. Those of a tuple are
// given the names that Spark gives them.
func membersOf(sqlType string) (members []graph.Field) {
	tokens := slices.Collect(sqlscan.Tokens(sqlType))
	if len(tokens) < 4 || !tokens[0].IsAny("struct", "row", "tuple") || !tokens[len(tokens)-1].Is(")") {
		return nil
	}
	depth, start := 0, 2
	for i, token := range tokens {
		if depth += token.Nesting(); i < 2 || depth > 1 || depth == 1 && !token.Is(",") {
			continue
		}
		name := fmt.Sprint("col", len(members)+1)
		if !tokens[0].Is("tuple") {
			name, start = tokens[start].Value(), start+1
		}
		members, start = append(members, graph.Field{Name: name, Type: sqlType[tokens[start].Start:token.Start]}), i+1
	}
	return members
}

// storable turns a tuple, which a table cannot hold, into a struct.
func storable(sqlType string) string {
	if members := membersOf(sqlType); members != nil && sqlscan.Verb(sqlType) == "tuple" {
		return "struct(" + list(members, ", ", func(member graph.Field) string { return quoted(member) + " " + storable(member.Type) }) + ")"
	}
	return sqlType
}

// leaves returns a value, or if it is a struct all the values in it.
func leaves(value, sqlType string) (all []string) {
	for _, member := range membersOf(sqlType) {
		all = append(all, leaves("("+value+")."+quoted(member), member.Type)...)
	}
	if all == nil {
		return []string{value}
	}
	return all
}
