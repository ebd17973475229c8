package strategy

import (
	"slices"
	"strings"

	"xform/compiler/graph"
	"xform/compiler/sqlscan"
)

// streamAlias marks the place in a query where a stream's new rows are read.
const streamAlias = "__xform_stream"

// Distinct is the entry of AcrossRows for SELECT DISTINCT.
const Distinct = "DISTINCT"

// MarkStream returns what stands after FROM for a stream's rows, such that AcrossRows knows it.
func MarkStream(rows string) string { return "(select * from " + rows + " as " + streamAlias + ")" }

// AcrossRows names what makes a query's result for one batch depend on the other batches, such as
// an aggregate. If it names nothing, the batches' results add up to that of the whole stream.
// macros holds the SQL behind the database's own functions, by folded name.
func AcrossRows(query string, macros map[string]string) []string {
	return (&functions{macros: macros, across: map[string]bool{}}).acrossRows(query)
}

// functions knows which macros look at several rows.
type functions struct {
	macros map[string]string
	across map[string]bool
}

func (f *functions) acrossRows(query string) []string {
	w := &walker{functions: f, tokens: slices.Collect(sqlscan.Tokens(query)), streamed: map[string]bool{}}
	w.query()
	return w.found
}

func (f *functions) aggregates(name string) bool {
	if _, known := f.across[name]; !known && f.macros[name] != "" {
		f.across[name] = false // it may call itself
		f.across[name] = len(f.acrossRows("select "+f.macros[name]+" from "+MarkStream("rows"))) > 0
	}
	return f.across[name] || isAggregate(name)
}

type walker struct {
	*functions
	tokens   []sqlscan.Token
	at       int
	streamed map[string]bool // the CTEs, by folded name
	found    []string
}

// arm is one SELECT of a query, as far as it has been read.
type arm struct {
	clause    string // the keyword of the present one
	wantTable bool
	join      string // the kind of the join whose table is to come
	streams   bool
	hazards   []string // which count if it streams
}

func (w *walker) peek(ahead int) sqlscan.Token {
	if i := w.at + ahead; 0 <= i && i < len(w.tokens) {
		return w.tokens[i]
	}
	return sqlscan.Token{}
}

// query reads up to the bracket that closes it, and reports whether its rows come from a stream.
func (w *walker) query() (streams bool) {
	var operators []string
	static := false
	for {
		a := w.arm()
		if static = static || !a.streams; a.streams {
			streams, w.found = true, append(w.found, a.hazards...)
		}
		operator := w.peek(0)
		if operator.Kind != sqlscan.Word {
			break
		}
		if w.at++; !operator.Is("union") || !w.peek(0).Is("all") {
			operators = append(operators, strings.ToUpper(operator.Text))
		}
	}
	if streams && static && operators == nil {
		operators = []string{"a union of a stream and a table"}
	}
	if streams {
		w.found = append(w.found, operators...)
	}
	return streams
}

// arm reads up to a set operator or the query's end.
func (w *walker) arm() *arm {
	// Brackets in FROM may hold joins with no SELECT.
	a := &arm{wantTable: true}
	defining, depth := "", 0
	for ; w.at < len(w.tokens); w.at++ {
		token, before := w.peek(0), w.peek(-1)
		switch {
		case token.Is("(") && (depth == 0 && a.wantTable || w.peek(1).IsAny("select", "with", "from") || a.clause == "with" && before.IsAny("as", "materialized")):
			w.at++
			switch streams := w.query(); {
			case depth == 0 && a.clause == "with":
				w.streamed[defining], defining = streams, ""
				a.wantTable = w.peek(1).Is("(")
				if a.wantTable {
					a.clause = ""
				}
			case depth == 0 && a.wantTable:
				a.table(streams)
			case streams:
				a.streams, a.hazards = true, append(a.hazards, "a subquery over a stream")
			}
		case token.Nesting() != 0:
			if depth += token.Nesting(); depth < 0 {
				return a
			}
		case token.Is("over") && (before.Is(")") || before.Is("nulls")):
			a.hazards = append(a.hazards, "a window function")
		case token.IsName() && w.peek(1).Is("(") && a.clause != "with" && !before.Is("as") && w.aggregates(graph.FoldName(token.Value())):
			a.hazards = append(a.hazards, "the aggregate "+token.Value())
		case depth > 0:
		case token.IsName() && token.Value() == streamAlias:
			a.streams = true
		case token.IsAny("union", "intersect", "except") && !before.IsAny("*", ".", "as"):
			return a
		case token.Is(","):
			a.wantTable = a.clause == "from"
		case token.Kind == sqlscan.Word && !before.IsAny(".", "as") && w.keyword(a):
		case a.clause == "with" && defining == "" && token.IsName():
			defining = graph.FoldName(token.Value())
		case a.wantTable:
			a.table(w.streamed[graph.FoldName(token.Value())] && !w.peek(1).IsAny(".", "("))
		}
	}
	return a
}

// keyword takes the present word if it belongs to the grammar.
func (w *walker) keyword(a *arm) bool {
	before, next := w.peek(-1), w.peek(1)
	switch word := strings.ToLower(w.peek(0).Text); word {
	case "with":
		if a.clause == "" {
			a.clause, a.wantTable = word, false
		}
	case "from":
		if !before.Is("distinct") {
			a.clause, a.wantTable = word, true
		}
	case "join":
		a.clause, a.wantTable = "from", true
	case "left", "right", "full", "semi", "anti", "asof", "positional":
		if next.IsAny("join", "outer", "left", "semi", "anti") {
			a.join = strings.ToUpper(word)
		}
	case "select", "where", "order", "window", "values":
		if a.clause, a.wantTable = word, false; word == "select" && next.Is("distinct") {
			a.hazards = append(a.hazards, map[bool]string{false: Distinct, true: "DISTINCT ON"}[w.peek(2).Is("on")])
		}
	case "group", "having", "qualify", "limit", "offset", "fetch", "pivot", "pivot_wider", "summarize":
		if word == "group" {
			word += " by"
		}
		a.hazards, a.wantTable = append(a.hazards, strings.ToUpper(word)), a.clause == ""
		a.clause = word
	case "all", "by", "name", "distinct":
		return a.clause == "" // after a set operator
	case "recursive", "lateral", "unpivot", "table":
	default:
		return false
	}
	return true
}

// table notes the next table of FROM.
func (a *arm) table(streams bool) {
	switch {
	case streams && a.streams:
		a.hazards = append(a.hazards, "a join of two streams")
	case streams && a.join != "" && a.join != "RIGHT", !streams && a.streams && slices.Contains([]string{"RIGHT", "FULL", "POSITIONAL"}, a.join):
		a.hazards = append(a.hazards, "a "+a.join+" JOIN that looks for rows in a stream")
	}
	a.streams, a.wantTable, a.join = a.streams || streams, false, ""
}

// isAggregate reports whether an engine has an aggregate function of that name, given in lower case.
func isAggregate(name string) bool {
	const plain = ` any_value arbitrary argmax argmin avg bit_and bit_or bit_xor bool_and bool_or checksum combine_aggr corr count count_if
		count_star countif decimal_average entropy every favg first fsum geomean geometric_mean group_concat histogram histogram_exact
		json_group_array json_group_object json_group_structure kahan_sum kurtosis kurtosis_pop last list listagg lttb mad map_union max max_by mean
		median min min_by mode numeric_histogram product reservoir_quantile sem skewness sum sum_no_overflow sumkahan var_pop var_samp variance
		variant_group_array variant_group_object wavg weighted_avg `
	families := []string{"approx_", "arg_max", "arg_min", "covar_", "percentile_", "quantile", "regr_", "stddev"}
	return slices.ContainsFunc(families, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) ||
		strings.HasSuffix(name, "_agg") || slices.Contains(strings.Fields(plain), name)
}
