package lakeflow

import (
	"maps"
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/project"
	"xform/compiler/sqlscan"
	"xform/compiler/value"
	"xform/compiler/yamldoc"
)

// The limits on parameters that hold other parameters.
const (
	maxParameterDepth = 16
	maxParameterBytes = 1 << 20
)

// parameters holds what ${key} may name.
type parameters map[string]parameter

// parameter is a value, or why there is none. That matters only to a statement that uses it.
type parameter struct {
	text string
	err  error
}

func readParameters(p *project.Project) parameters {
	all := parameters{}
	for key, node := range p.Pipeline.Configuration {
		all[key] = parameter{text: node.Text()}
	}
	vars := p.Root.Settings.Get("vars")
	for _, scope := range []*yamldoc.Node{vars, vars.Get(p.Root.Name)} {
		for _, entry := range scope.Fields() {
			rendered, err := project.RenderNode(entry.Value, p.Base())
			if all.set(entry.Key, rendered.Value()); err != nil {
				all[entry.Key] = parameter{err: err}
			}
		}
	}
	for key, v := range p.Options.Vars.All() {
		all.set(value.Str(key), v)
	}
	return all
}

// set holds a variable as text, and the entries of a mapping under dotted keys.
func (all parameters) set(key string, v any) {
	switch v := v.(type) {
	case nil:
		all[key] = parameter{}
	case bool:
		all[key] = parameter{text: strings.ToLower(value.Str(v))}
	case *value.Dict:
		for inner, item := range v.All() {
			all.set(key+"."+value.Str(inner), item)
		}
	case *value.List:
		all[key] = parameter{err: diag.Errorf(diag.Pos{}, "the parameter '%s' is a list", key).WithHint("give it one text")}
	default:
		all[key] = parameter{text: value.Str(v)}
	}
}

// lookup is the parameters of one file: those that it has SET, over the project's.
type lookup struct{ own, project parameters }

// paste replaces each ${key} of a statement, in strings and names too, but not in comments.
func (l lookup) paste(statement diag.Text) (diag.Text, error) {
	if !strings.Contains(statement.Body, "${") {
		return statement, nil
	}
	var out diag.Builder
	var errs diag.List
	done := 0
	for token := range sqlscan.SparkTokens(statement.Body) {
		for at := max(done, token.Start); at < token.End(); at = max(at+1, done) {
			key, length := parameterAt(statement.Body[at:])
			if length == 0 {
				continue
			}
			pos := positionOf(statement, at)
			text, err := l.expand(key, 0, map[string]string{})
			if err != nil {
				errs.Add(diag.Wrap(pos, err))
				text = "_"
			}
			out.Append(statement.Slice(done, at))
			out.Generated(text, pos)
			done = at + length
		}
	}
	out.Append(statement.Slice(done, len(statement.Body)))
	return out.Text(), errs.Err()
}

// parameterAt returns the key of the ${key} that text starts with, and that one's length, or 0.
func parameterAt(text string) (key string, length int) {
	rest, found := strings.CutPrefix(text, "${")
	if !found {
		return "", 0
	}
	end := strings.IndexAny(rest, "{} \t\n")
	if end <= 0 || rest[end] != '}' {
		return "", 0
	}
	if key = rest[:end]; strings.Contains(key, ":") {
		if prefix, name, _ := strings.Cut(key, ":"); slices.Contains([]string{"var", "spark", "sparkconf", "hivevar", "hiveconf"}, prefix) {
			key = name
		}
	}
	return key, end + len("${}")
}

// expand returns a parameter's text, with the parameters in it replaced.
func (l lookup) expand(key string, depth int, known map[string]string) (string, error) {
	if text, ok := known[key]; ok {
		return text, nil
	}
	p, ok := l.own[key]
	if !ok {
		p, ok = l.project[key]
	}
	switch {
	case !ok:
		return "", diag.Errorf(diag.Pos{}, "the parameter '%s' is not set", key).
			WithHint("set it under vars in xform.yml, under configuration in spark-pipeline.yml, or with --vars").
			WithSuggestion(key, slices.AppendSeq(slices.Collect(maps.Keys(l.own)), maps.Keys(l.project)))
	case p.err != nil:
		return "", p.err
	case depth > maxParameterDepth:
		return "", diag.Errorf(diag.Pos{}, "the parameter '%s' holds itself, or parameters more than %d deep", key, maxParameterDepth)
	}
	var out strings.Builder
	for at := 0; at < len(p.text); {
		inner, length := parameterAt(p.text[at:])
		text := p.text[at : at+1]
		if length > 0 {
			var err error
			if text, err = l.expand(inner, depth+1, known); err != nil {
				return "", err
			}
		}
		if out.WriteString(text); out.Len() > maxParameterBytes {
			return "", diag.Errorf(diag.Pos{}, "the parameter '%s' is longer than %d bytes", key, maxParameterBytes)
		}
		at += max(length, 1)
	}
	known[key] = out.String()
	return known[key], nil
}
