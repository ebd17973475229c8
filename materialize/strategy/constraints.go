package strategy

import (
	"fmt"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/sqlscan"
)

// asDeclared gives a query's columns the order and the types of the contract.
func (j Job) asDeclared(query diag.Text) diag.Text {
	shape, fields := make(graph.Shape, len(j.Node.Columns)), make([]graph.Field, len(j.Node.Columns))
	for i, column := range j.Node.Columns {
		shape[i], fields[i].Name = graph.ShapeColumn{Name: column.Name, Type: column.Type, Pos: column.Pos}, column.Name
		if sqlscan.Verb(column.Type) == "varchar" {
			shape[i].Type = "varchar" // a cast to a length would cut text short
		}
	}
	return castDeclared(shape, query, fields)
}

// checkConstraints enforces by query those of a contract's constraints that the table does not.
func (j Job) checkConstraints() (plan Plan) {
	if !j.Node.Config.Contract || j.Node.Config.Materialized == graph.View {
		return nil
	}
	var all, ofRows []graph.Constraint
	for _, column := range j.Node.Columns {
		for _, constraint := range column.Constraints {
			constraint.Columns = []string{column.Name}
			all = append(all, constraint)
		}
	}
	for _, constraint := range append(all, j.Node.Config.Constraints...) {
		switch {
		case constraint.Type == "foreign_key":
			plan = append(plan, j.checkForeignKey(constraint)...)
		case j.Syntax.Traits().Constraints:
		case constraint.Type == "custom":
			return fail(diag.Errorf(constraint.Pos, "xform does not support custom constraints on this engine").WithHint("write it as a check, or as a test"))
		default:
			ofRows = append(ofRows, constraint)
		}
	}
	return append(j.checkRows(ofRows), plan...)
}

// checkRows counts in one scan the rows that break each constraint.
func (j Job) checkRows(constraints []graph.Constraint) Plan {
	if constraints == nil {
		return nil
	}
	var query diag.Builder
	query.Plain("select 0")
	for _, constraint := range constraints {
		whole := list(constraint.Columns, "", func(column string) string { return quotedOnce(column) + " is not null and " }) + "true"
		distinct := fmt.Sprintf("count(distinct case when %s then row(%s) end)", whole, list(constraint.Columns, ", ", quotedOnce))
		query.Generated(", "+map[string]string{
			"not_null":    "count(*) - count(case when " + whole + " then 1 end)",
			"unique":      "count(case when " + whole + " then 1 end) - " + distinct,
			"primary_key": "count(*) - " + distinct,
			"check":       "count(case when not (" + constraint.Expression + "\n) then 1 end)",
		}[constraint.Type], constraint.Pos)
	}
	query.Plain(" from ", j.Target.SQL())
	return Plan{{SQL: query.Text(), Then: func(rows *graph.Rows) (Plan, error) {
		for i, constraint := range constraints {
			if count := rows.Values[0][i+1]; count != 0 {
				subject := constraint.Expression
				if constraint.Type != "check" {
					subject = strings.Join(constraint.Columns, ", ")
				}
				return nil, diag.Errorf(constraint.Pos, "%s constraint failed on %s in %v of the rows of %s",
					strings.ToUpper(strings.ReplaceAll(constraint.Type, "_", " ")), subject, count, j.Node.Name).WithHint("mend the rows, or change the contract")
			}
		}
		return nil, nil
	}}}
}

func quotedOnce(column string) string {
	if strings.HasPrefix(column, `"`) {
		return column
	}
	return sqlscan.QuoteName(column)
}

func (j Job) checkForeignKey(key graph.Constraint) Plan {
	parent, parentColumns := "", list(key.ToColumns, ", ", quotedOnce)
	if key.To != "" {
		parent = j.Relation(key.To)
	} else {
		parent, parentColumns, _ = strings.Cut(key.Expression, "(")
		parentColumns = strings.TrimSuffix(strings.TrimSpace(parentColumns), ")")
	}
	own := list(key.Columns, ", ", quotedOnce)
	if parentColumns == "" {
		parentColumns = own
	}
	orphans := fmt.Sprintf("select * from (select %s from %s where %s except select %s from %s) as orphans limit 1", own, j.Target.SQL(),
		list(key.Columns, " and ", func(column string) string { return quotedOnce(column) + " is not null" }), parentColumns, parent)
	return Plan{{SQL: diag.Generated(orphans, key.Pos), Then: func(rows *graph.Rows) (Plan, error) {
		if len(rows.Values) == 0 {
			return nil, nil
		}
		return nil, diag.Errorf(key.Pos, "the foreign key of %s is violated: %s is not in %s", j.Node.Name, showKey(key.Columns, rows.Values[0]), parent)
	}}}
}
