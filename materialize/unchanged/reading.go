package unchanged

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"xform/compiler/graph"
	"xform/compiler/sqlscan"
	"xform/materialize/delta"
	"xform/materialize/engine"
)

// reading finds the versions of everything that one query reads.
type reading struct {
	*Prover
	ctx     context.Context
	conn    engine.Conn
	started int // on the clock of writes
	// worth is how many seconds of work a proof would save, which bounds what it may cost.
	worth float64

	versions  map[graph.Relation]string // views' inputs too
	expanding map[string]string         // the versions of macros and types, by name
	patterns  map[string]string         // the versions of files
	// rows is the size of the largest input, or -1 if that is not known.
	rows int
	// doubt says why the query may give other rows from the same inputs.
	doubt string
	// blind is set where some input has no version.
	blind bool
}

func (p *Prover) newReading(ctx context.Context, conn engine.Conn, worth float64) *reading {
	return &reading{Prover: p, ctx: ctx, conn: conn, started: p.writes.Now(), worth: worth, versions: map[graph.Relation]string{}, patterns: map[string]string{}}
}

func (r *reading) doubtful(format string, args ...any) {
	if r.doubt == "" {
		r.doubt = fmt.Sprintf(format, args...)
	}
}

// unknown is doubtful for an input whose size is not known either.
func (r *reading) unknown(format string, args ...any) {
	r.doubtful(format, args...)
	r.rows, r.blind = -1, true
}

func (r *reading) saw(rows int) {
	if rows < 0 {
		r.rows = -1
	} else if r.rows >= 0 {
		r.rows = max(r.rows, rows)
	}
}

// inputs returns the versions of what query names, by how a message would call each.
func (r *reading) inputs(query string) map[string]string {
	inputs := map[string]string{}
	defined := r.userDefinitions()
	r.scanWords(query, defined, inputs)
	for _, source := range sqlscan.Sources(query) {
		name := strings.Join(source.Name, ".")
		switch kind := r.engine.Syntax().Function(graph.FoldName(name)); {
		case source.Call && defined[graph.FoldName(source.Name[len(source.Name)-1])] != "":
			r.rows = -1 // scanWords has its definition
		case source.Call && kind == engine.Generator:
			r.rows = -1
		case source.Call && graph.FoldName(name) == delta.Function && len(source.Paths) == 1:
			inputs["the Delta table "+source.Paths[0]] = r.deltaVersion(source.Paths[0])
		case source.Name == nil || source.Call && kind == engine.FileReader && source.Paths != nil:
			for _, pattern := range source.Paths {
				inputs[pattern] = r.fileVersion(pattern)
			}
		case source.Call:
			r.unknown("it reads %s(), whose rows may change", name)
		default:
			r.relations(source, inputs)
		}
	}
	return inputs
}

// scanWords finds the clock, chance, and the macros and types that users have defined.
func (r *reading) scanWords(query string, defined map[string]string, inputs map[string]string) {
	var last sqlscan.Token
	lastName, syntax := "", r.engine.Syntax()
	for token := range sqlscan.Tokens(query) {
		name := ""
		if token.IsName() {
			name = graph.FoldName(token.Value())
		}
		switch {
		case token.Is("(") && syntax.Function(lastName) == engine.Volatile:
			r.doubtful("it calls %s()", strings.TrimPrefix(lastName, "."))
		case name == "":
		case syntax.Function(name) == engine.VolatileWord || last.Is("using") && token.Is("sample"):
			r.doubtful("it uses %s", name)
		case defined[name] != "":
			inputs["the definition of "+name] = r.definitionVersion(name, defined[name])
		}
		if last.Is(".") && name != "" {
			name = "." + name
		}
		last, lastName = token, name
	}
}

func (r *reading) definitionVersion(name, sql string) string {
	if version, seen := r.expanding[name]; seen {
		return version
	}
	if r.expanding == nil {
		r.expanding = map[string]string{}
	}
	r.expanding[name] = "recursive"
	r.expanding[name] = hash(sql, combined(r.inputs(sql)))
	return r.expanding[name]
}

// relations adds each relation that a name may mean. A name of fewer than three parts depends
// on the search path, so all that fit count.
func (r *reading) relations(source sqlscan.Source, inputs map[string]string) {
	parts := source.Name
	found, err := r.conn.Named(r.ctx, parts)
	found = slices.DeleteFunc(found, func(stored graph.Stored) bool {
		key := stored.Relation.Key()
		switch len(parts) {
		case 1:
			return false
		case 2:
			return graph.FoldName(parts[0]) != key.Schema && graph.FoldName(parts[0]) != key.Database
		}
		return len(parts) > 3 || graph.FoldName(parts[0]) != key.Database || graph.FoldName(parts[1]) != key.Schema
	})
	if err != nil || len(found) == 0 && !source.Recursive {
		r.unknown("it reads %s, which is no table or view that can be checked", strings.Join(parts, "."))
	}
	for _, stored := range found {
		inputs[r.label(stored.Relation)] = r.version(stored)
	}
}

func (p *Prover) label(relation graph.Relation) string {
	if key := relation.Key(); !p.sealed(key) {
		return key.Database + "." + key.String()
	}
	return relation.Key().String()
}

// version returns a relation's version. That of a view changes with its inputs'.
func (r *reading) version(stored graph.Stored) string {
	key := stored.Relation.Key()
	if version, seen := r.versions[key]; seen {
		return version
	}
	r.versions[key] = "recursive"
	state, err := r.state(stored)
	switch {
	case err != nil || key.Schema == graph.LedgerSchema:
		r.unknown("the rows of %s cannot be checked", stored.Relation)
	case stored.IsView:
		state.Version = hash(state.SQL, combined(r.inputs(state.SQL)))
	default:
		r.saw(state.Rows)
	}
	r.versions[key] = state.Version
	return state.Version
}

func combined(inputs map[string]string) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(inputs)) {
		parts = append(parts, name, inputs[name])
	}
	return hash(parts...)
}
