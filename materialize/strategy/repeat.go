package strategy

import (
	"fmt"
	"slices"
	"strings"

	"xform/compiler/graph"
)

// unlessRepeated runs write unless the batch is exactly the stored rows that it would replace.
// A table that is left alone needs nothing downstream to run again.
func (j Job) unlessRepeated(rows batch, parts []string, write func() Plan) Plan {
	config := &j.Node.Config.Incremental
	if !j.MayRepeat || rows.altered || len(rows.fields) != len(rows.stored) || len(parts) == 0 || config.UpdateExpressions.Len() > 0 {
		return write()
	}
	return j.newKey(parts, rows.fields).findNulls(rows.sql, func(k key) Plan {
		// A predicate may read the batch under merge, so there the query below cannot hold it.
		if config.Strategy == graph.Merge && len(config.Predicates) > 0 {
			return write()
		}
		// A merge leaves some columns as they are, whatever the batch has.
		compared := slices.DeleteFunc(slices.Clone(rows.fields), func(field graph.Field) bool {
			return config.Strategy == graph.Merge && j.updateSource(field, k) == "" && !strings.Contains(graph.FoldName(k.over("r")), graph.FoldName(strings.Trim(quoted(field), `"`)))
		})
		part := j.inBatch(rows.sql, k)
		replaced := fmt.Sprintf("from %s as %s where %s", j.Target.SQL(), part.Alias, part.Condition())
		same := fmt.Sprintf("with stored as (select %s as cells %s) select (select count(*) from stored) = (select count(*) from %s as r)"+
			" and not exists (select * from stored except all select %[4]s from %[3]s as r)",
			j.Syntax.Exact(part.Alias, compared), replaced, rows.sql, j.Syntax.Exact("r", compared))
		return ask(same, func(answer *graph.Rows) (Plan, error) {
			if answer.Values[0][0] == true {
				return Plan{{Idle: true}}, nil
			}
			return write(), nil
		})
	})
}
