package testsuite

import (
	"context"
	"fmt"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/sqlscan"
)

// Provable reports whether a test passes whenever its rule holds.
func Provable(test *graph.Node) bool {
	check := test.Check
	usual := func(setting, standard string) bool { return setting == "" || setting == standard }
	return check.Rule != nil && usual(check.FailCalc, "count(*)") && usual(check.WarnIf, anyRow) && usual(check.ErrorIf, anyRow)
}

// Prove checks the rules of Provable tests on one subject in a single query, and reports which
// of them hold. A test whose rule does not is not yet failed: Judge decides.
func Prove(ctx context.Context, scope *graph.Scope, tests []*graph.Node) ([]bool, error) {
	p := prover{ctx: ctx, scope: scope}
	query := &graph.Node{Template: templateFunc(func(scope *graph.Scope) (diag.Text, error) {
		p.scope = scope
		return p.query(tests)
	})}
	sql, err := scope.Compile(ctx, query)
	if err != nil {
		return nil, err
	}
	rows, err := scope.Session.Query(ctx, sql)
	if err != nil {
		return nil, err
	}
	holds := make([]bool, len(tests))
	for i := range tests {
		holds[i] = rows.Values[0][i+1] == 0
	}
	return holds, nil
}

type templateFunc func(*graph.Scope) (diag.Text, error)

func (f templateFunc) Render(_ context.Context, scope *graph.Scope) (diag.Text, error) {
	return f(scope)
}

type prover struct {
	ctx   context.Context
	scope *graph.Scope
	err   error
}

// query selects, for each test, a number that is zero if its rule holds.
func (p *prover) query(tests []*graph.Node) (diag.Text, error) {
	subject := p.scope.Graph.Node(tests[0].Check.Subject)
	scanned, answers := []string{"count(*)"}, []string{"1"}
	for i, test := range tests {
		count := p.violations(subject, test.Check.Rule)
		if test.Check.Rule.Kind != graph.Relationship {
			name := fmt.Sprint("xform_rule_", i)
			scanned, count = append(scanned, count+" as "+name), name
		}
		answers = append(answers, count)
	}
	// A subquery sees none of the subject's columns, so cannot mistake one for its own.
	return diag.Plain(fmt.Sprintf("select %s from (select %s from %s) as scan",
		strings.Join(answers, ", "), strings.Join(scanned, ", "), p.scope.Ref(subject).SQL)), p.err
}

func (p *prover) violations(subject *graph.Node, rule *graph.Rule) string {
	columns := make([]string, len(rule.Columns))
	for i, name := range rule.Columns {
		columns[i] = p.column(subject, name)
	}
	switch rule.Kind {
	case graph.NotNull:
		return "count(*) - count(" + columns[0] + ")"
	case graph.Unique:
		if len(columns) > 1 {
			return "count(*) - count(distinct row(" + strings.Join(columns, ", ") + "))"
		}
		return "count(*) - count(distinct " + columns[0] + ")"
	case graph.AcceptedValues:
		if len(rule.Values) == 0 {
			return "count(" + columns[0] + ")"
		}
		return fmt.Sprintf("count(%s) - count(case when %[1]s in (%s) then 1 end)", columns[0], strings.Join(rule.Values, ", "))
	case graph.Relationship:
		parent := p.scope.Graph.Node(rule.Target)
		return fmt.Sprintf("(select count(child_key) from (select %s as child_key from %s) as child anti join (select %s as parent_key from %s) as parent on child_key = parent_key)",
			columns[0], p.scope.Ref(subject).SQL, p.column(parent, rule.Field), p.scope.Ref(parent).SQL)
	}
	return "count(case when not (" + strings.Join(rule.Values, "\n) or not (") + "\n) then 1 end)"
}

// column returns a rule's column as SQL, asking the database only if it may need quotes.
func (p *prover) column(node *graph.Node, name string) string {
	if sqlscan.IsPlainName(name) {
		return name
	}
	fields, err := Fields(p.ctx, p.scope, node)
	if err != nil {
		p.err = err
	}
	return "(" + graph.ColumnSQL(fields, name) + "\n)"
}

// Fields returns the columns that a query reading node would see.
func Fields(ctx context.Context, scope *graph.Scope, node *graph.Node) ([]graph.Field, error) {
	all, err := scope.Compile(ctx, &graph.Node{Template: templateFunc(func(scope *graph.Scope) (diag.Text, error) {
		return diag.Plain("select * from " + scope.Ref(node).SQL), nil
	})})
	if err != nil {
		return nil, err
	}
	return scope.Session.Describe(ctx, all)
}
