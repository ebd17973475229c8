package testsuite

import (
	"context"
	"fmt"
	"slices"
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

// Size is about how many rows a subject has, which picks the cheapest proof.
type Size struct {
	Rows    int // -1 if not known
	Counted bool
	// Remote says that each statement is dear, and must be standard SQL.
	Remote bool
}

// Prove checks the rules of Provable tests on one subject, and reports which of them hold. A test
// whose rule does not is not yet failed: Judge decides. parents may be nil.
func Prove(ctx context.Context, scope *graph.Scope, tests []*graph.Node, size Size, parents *ParentKeys) []bool {
	p := &prover{ctx: ctx, scope: scope, subject: scope.Graph.Node(tests[0].Check.Subject), parents: parents, remote: size.Remote}
	rules, holds := make([]*graph.Rule, len(tests)), make([]bool, len(tests))
	for i, test := range tests {
		rules[i] = test.Check.Rule
	}
	if 0 <= size.Rows && size.Rows <= SmallRows {
		holds = p.holdSmall(rules, size.Counted)
	}
	var together []int
	var scanned []*graph.Rule
	for i, rule := range rules {
		switch {
		case holds[i]:
		case !size.Remote && (size.Rows < 0 || size.Rows >= LargeRows) && (rule.Kind == graph.Unique || rule.Kind == graph.Relationship):
			holds[i] = p.holdsLarge(rule)
		default:
			together, scanned = append(together, i), append(scanned, rule)
		}
	}
	if together == nil {
		return holds
	}
	for at, violations := range p.scan(scanned) {
		holds[together[at]] = violations == 0
	}
	return holds
}

type templateFunc func(*graph.Scope) (diag.Text, error)

func (f templateFunc) Render(_ context.Context, scope *graph.Scope) (diag.Text, error) {
	return f(scope)
}

// prover asks questions about a subject. After an error it proves nothing: the tests themselves
// will meet the error, and say where it is.
type prover struct {
	ctx     context.Context
	scope   *graph.Scope
	subject *graph.Node
	parents *ParentKeys
	remote  bool
	failed  bool
}

// ask returns the one row of a query, or nil. A node among args stands for the SQL that reads it.
func (p *prover) ask(format string, args ...any) []any {
	return p.answer(func(scope *graph.Scope) string {
		texts := slices.Clone(args)
		for i, arg := range args {
			if node, ok := arg.(*graph.Node); ok {
				texts[i] = scope.Ref(node).SQL
			}
		}
		return fmt.Sprintf(format, texts...)
	})
}

func (p *prover) isZero(format string, args ...any) bool {
	row := p.ask(format, args...)
	return row != nil && row[0] == 0
}

func (p *prover) answer(query func(*graph.Scope) string) []any {
	if rows := p.rows(query); rows != nil && len(rows.Values) == 1 {
		return rows.Values[0]
	}
	return nil
}

func (p *prover) rows(query func(*graph.Scope) string) *graph.Rows {
	if p.failed {
		return nil
	}
	var rows *graph.Rows
	sql, err := p.scope.Compile(p.ctx, &graph.Node{Template: templateFunc(func(scope *graph.Scope) (diag.Text, error) {
		return diag.Plain(query(scope)), nil
	})})
	if err == nil {
		rows, err = p.scope.Session.Query(p.ctx, sql)
	}
	if p.failed = p.failed || err != nil; p.failed {
		return nil
	}
	return rows
}

// scan counts the violations of all the rules in one statement.
func (p *prover) scan(rules []*graph.Rule) []any {
	return p.answer(func(scope *graph.Scope) string {
		var scanned, answers []string
		for i, rule := range rules {
			count := p.violations(scope, rule)
			if rule.Kind != graph.Relationship {
				name := fmt.Sprint("xform_rule_", i)
				scanned, count = append(scanned, count+" as "+name), name
			}
			answers = append(answers, count)
		}
		if scanned == nil {
			return "select " + strings.Join(answers, ", ")
		}
		// A subquery sees none of the subject's columns, so cannot mistake one for its own.
		return fmt.Sprintf("select %s from (select %s from %s) as scan", strings.Join(answers, ", "), strings.Join(scanned, ", "), scope.Ref(p.subject).SQL)
	})
}

func (p *prover) violations(scope *graph.Scope, rule *graph.Rule) string {
	columns := p.columns(p.subject, rule.Columns)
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
		parent := scope.Graph.Node(rule.Target)
		join, orphaned := "anti", ""
		if p.remote {
			join, orphaned = "left", " where parent_key is null"
		}
		return fmt.Sprintf("(select count(child_key) from (select %s as child_key from %s) as child %s join (select %s as parent_key from %s) as parent on child_key = parent_key%s)",
			columns[0], scope.Ref(p.subject).SQL, join, p.columns(parent, []string{rule.Field})[0], scope.Ref(parent).SQL, orphaned)
	}
	return "count(case when not (" + strings.Join(rule.Values, "\n) or not (") + "\n) then 1 end)"
}

// columns returns a rule's columns as SQL, asking the database only if one may need quotes.
func (p *prover) columns(node *graph.Node, names []string) []string {
	columns := slices.Clone(names)
	for i, name := range names {
		if !sqlscan.IsPlainName(name) {
			fields, err := Fields(p.ctx, p.scope, node)
			p.failed = p.failed || err != nil
			columns[i] = "(" + graph.ColumnSQL(fields, name) + "\n)"
		}
	}
	return columns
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
