package sparksql

import (
	"slices"

	"xform/compiler/diag"
	"xform/compiler/graph"
)

// reading is a finished reading with types, and all that decided its SQL. A temporary view is
// rendered again for each query after it, and need not be read again.
type reading struct {
	relations []string
	answers   []answer
	sql       diag.Text
}

type answer struct {
	question diag.Text
	fields   []graph.Field
}

// noting returns a describe whose answers the reading keeps.
func (r *reading) noting(describe graph.Describe) graph.Describe {
	return func(question diag.Text) ([]graph.Field, error) {
		fields, err := describe(question)
		r.answers = append(r.answers, answer{question, fields})
		return fields, err
	}
}

// holds reports whether a new reading would give the same SQL. It accepts a nil receiver.
func (r *reading) holds(relations []string, describe graph.Describe) bool {
	return r != nil && slices.Equal(r.relations, relations) && !slices.ContainsFunc(r.answers, func(a answer) bool {
		fields, err := describe(a.question)
		return err != nil || !slices.Equal(fields, a.fields)
	})
}
