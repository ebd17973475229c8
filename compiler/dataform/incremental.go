package dataform

import (
	"slices"
	"strings"

	"xform/compiler/graph"
	"xform/compiler/sqlscan"
)

func schemaPolicies() map[string]graph.SchemaPolicy {
	return map[string]graph.SchemaPolicy{"IGNORE": graph.SchemaIgnore, "FAIL": graph.SchemaFail, "EXTEND": graph.SchemaExtend, "SYNCHRONIZE": graph.SchemaSync}
}

func logicPolicies() map[string]graph.LogicPolicy {
	return map[string]graph.LogicPolicy{"FAIL": graph.LogicFail, "ACCEPT": graph.LogicAccept, "FULL_REFRESH": graph.LogicRefresh}
}

// choice returns the value of a key whose letter case does not matter.
func (a *action) choice(key string) string {
	return strings.TrimPrefix(strings.ToUpper(a.text(key)), "INCREMENTAL_STRATEGY_")
}

func (e *evaluator) checkIncremental(a *action) {
	among := func(key string, choices ...string) {
		if chosen := a.choice(key); chosen != "" && chosen != "UNSPECIFIED" && !slices.Contains(choices, chosen) {
			e.configError(a, key, "unknown %s '%s'", key, a.text(key)).WithHint("choose one of %s", strings.Join(choices, ", "))
		}
	}
	among("onSchemaChange", sortedKeys(schemaPolicies())...)
	among("onLogicChange", sortedKeys(logicPolicies())...)
	among("incrementalStrategy", "MERGE", "INSERT_OVERWRITE")
	needs := map[string]string{"MERGE": "uniqueKey", "INSERT_OVERWRITE": "partitionBy"}[a.choice("incrementalStrategy")]
	if needs != "" && strings.Join(a.texts(needs), "") == "" {
		e.configError(a, "incrementalStrategy", "the strategy '%s' needs '%s'", a.text("incrementalStrategy"), needs).WithHint("set it, or remove the strategy")
	}
	if a.text("updatePartitionFilter") != "" && len(a.texts("incrementalPredicates")) > 0 {
		e.configError(a, "updatePartitionFilter", "set 'updatePartitionFilter' or 'incrementalPredicates', not both").WithHint("move the filter into incrementalPredicates")
	}
}

func configureIncremental(config *graph.Config, a *action) {
	inc := &config.Incremental
	inc.OnSchemaChange, inc.OnLogicChange = schemaPolicies()[a.choice("onSchemaChange")], logicPolicies()[a.choice("onLogicChange")]
	if a.flag("protected") {
		config.FullRefresh = new(false)
	}
	switch key := a.texts("uniqueKey"); {
	case a.choice("incrementalStrategy") == "INSERT_OVERWRITE":
		inc.Strategy, inc.PartitionBy = graph.InsertOverwrite, unquoted(a.texts("partitionBy"))
	case len(key) > 0:
		inc.Strategy, config.UniqueKey = graph.Merge, unquoted(key)
	default:
		inc.Strategy = graph.Append
		return
	}
	for _, predicate := range append(a.texts("incrementalPredicates"), qualifyFilter(a.text("updatePartitionFilter"))) {
		if strings.TrimSpace(predicate) != "" {
			inc.Predicates = append(inc.Predicates, nestable(renameAliases(predicate)))
		}
	}
}

// qualifyFilter makes each use of a filter's first column read the stored table. Dataform
// qualifies only a column that opens the filter.
func qualifyFilter(filter string) string {
	tokens := append(slices.Collect(sqlscan.Tokens(filter)), sqlscan.Token{})
	var out strings.Builder
	var column string
	copied := 0
	for i, token := range tokens[:len(tokens)-1] {
		next := tokens[i+1]
		if !isIdentifier(token) || next.Is("(") || next.Is(".") || next.Kind == sqlscan.String || i > 0 && tokens[i-1].Is(".") {
			continue
		}
		if column == "" {
			column = token.Value()
		}
		if strings.EqualFold(column, token.Value()) {
			out.WriteString(filter[copied:token.Start] + "DBT_INTERNAL_DEST.")
			copied = token.Start
		}
	}
	return out.String() + filter[copied:]
}

func isIdentifier(token sqlscan.Token) bool {
	return token.Kind == sqlscan.QuotedName || token.Kind == sqlscan.Word && !sqlscan.IsReserved(token.Text)
}

// renameAliases gives the two sides of a merge the names that the strategies use.
func renameAliases(predicate string) string {
	var out strings.Builder
	copied := 0
	for token := range sqlscan.Tokens(predicate) {
		if token.Is("dataform_dest") || token.Is("dataform_source") {
			out.WriteString(predicate[copied:token.Start] + "DBT_INTERNAL" + strings.ToUpper(token.Text[len("dataform"):]))
			copied = token.End()
		}
	}
	return out.String() + predicate[copied:]
}
