package dbt

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"xform/compiler/graph"
	"xform/compiler/jinja"
	"xform/compiler/project"
	"xform/compiler/value"
	"xform/compiler/yamldoc"
)

const digestBytes = 16

// digest hashes a list of texts.
func digest(parts ...string) string {
	var joined []byte
	for _, part := range parts {
		joined = append(append(strconv.AppendInt(joined, int64(len(part)), 10), ':'), part...)
	}
	sum := sha256.Sum256(joined)
	return hex.EncodeToString(sum[:digestBytes])
}

// canonical returns a value as JSON with sorted keys.
func canonical(v any) string {
	return string(value.AppendJSON(nil, withSortedKeys(v, func(v any) any { return v })))
}

func (f *Frontend) fingerprint(r *resource) graph.Fingerprint {
	used := f.closure(r)
	var macros, vars []string
	for _, m := range used.macros {
		if m.bundle != f.builtin {
			macros = append(macros, m.id()+" "+m.digest())
		}
	}
	for _, name := range used.vars {
		if v, set := r.bundle.vars.Lookup(name); set {
			vars = append(vars, "var:"+name+"="+string(value.AppendJSON(nil, v)))
		}
	}
	for _, name := range used.environment {
		if v := environmentValue(name); v != nil {
			vars = append(vars, "env:"+name+"="+value.Str(v))
		}
	}
	if used.readsProperties {
		vars = append(vars, "properties:"+propertiesDigest(r))
	}
	for _, part := range sortedSet(used.graphParts) {
		vars = append(vars, "graph:"+f.graphDigest(part, used.readsCode))
	}
	return graph.Fingerprint{
		Body: body(r), Macros: digest(sortedSet(macros)...), Vars: digest(sortedSet(vars)...), Config: configDigest(r), Relation: f.relationDigest(r),
	}
}

// Normalize returns a template without its comments and layout.
func Normalize(source string) string { return normalize(source) }

// NamingMacros returns the names of the macros that decide where a node is stored.
func NamingMacros() []string {
	return []string{"generate_database_name", "generate_schema_name", "generate_alias_name"}
}

// relationDigest leaves out the variables that the naming macros read, since those tell targets apart.
func (f *Frontend) relationDigest(r *resource) string {
	if !r.Writes() {
		return ""
	}
	var parts []string
	for _, key := range []string{"database", "schema", "alias", "target_database", "target_schema"} {
		if s, set := r.origins.last(key); set && !s.varies {
			if dependsOnTarget(s.written) {
				s.value = s.unrendered()
			}
			parts = append(parts, key, canonical(s.value))
		}
	}
	naming := &reach{}
	for _, name := range NamingMacros() {
		if !f.isStock(r.bundle, name) {
			naming.add(f.findMacro(r.bundle, name))
		}
	}
	for _, m := range f.closureFrom(r, naming).macros {
		if m.bundle != f.builtin {
			parts = append(parts, m.id(), m.digest())
		}
	}
	return digest(parts...)
}

// propertiesDigest covers what describes a node, for code that reads that.
func propertiesDigest(r *resource) string {
	parts := []string{r.Description, canonical(r.Settings.At("meta")), canonical(value.Strings(r.Tags))}
	for _, column := range r.Columns {
		parts = append(parts, column.Name, column.Type, column.Description, canonical(column.Details))
	}
	return digest(parts...)
}

// graphDigest covers a part of `graph`, or all of it if there is no part of that name, and leaves
// out what depends on the target.
func (f *Frontend) graphDigest(part string, withCode bool) string {
	known, _ := f.graphDigests.LoadOrStore(part+strconv.FormatBool(withCode), sync.OnceValue(func() string {
		apart := []string{"sources", "exposures", "metrics", "semantic_models", "saved_queries"}
		var entries []string
		for _, r := range f.resources {
			if in := section(r.Kind); r.Kind == graph.UnitTest || slices.Contains(apart, part) && in != part || part == "nodes" && slices.Contains(apart, in) {
				continue
			}
			own := ""
			if withCode || r.code == nil && r.Kind != graph.Seed {
				own = body(r)
			}
			entries = append(entries, digest(r.ID, own, configDigest(r), propertiesDigest(r), r.Access, canonical(r.Settings.At("group")), strings.Join(r.DependsOn, " ")))
		}
		return digest(sortedSet(entries)...)
	}))
	return known.(func() string)()
}

// environmentValue returns None for a variable that is not set, or is a secret.
func environmentValue(name string) any {
	if text, set := os.LookupEnv(name); set && !strings.HasPrefix(name, project.SecretPrefix) {
		return text
	}
	return nil
}

func body(r *resource) string {
	switch {
	case r.Kind == graph.Seed:
		return fileDigest(r.Config.Seed.File)
	case r.python != nil:
		return r.python.digest()
	case r.code != nil:
		return digest(normalize(r.code.source))
	case r.test != nil:
		return digest(r.test.macroName(), canonical(r.test.args))
	case r.Kind == graph.Source:
		table, source := r.properties, r.properties.source
		return digest(source.stable("database"), source.stable("schema"), table.stable("identifier"), table.stable("external"), canonical(r.quoting))
	case r.Kind == graph.SavedQuery:
		// An export's full config names the target's database.
		parts := []string{canonical(r.details.At("query_params"))}
		for _, export := range listOf(r.details.At("exports")) {
			fields, _ := value.AsDict(export)
			parts = append(parts, textOf(fields.At("name")), canonical(fields.At("unrendered_config")))
		}
		return digest(parts...)
	}
	return digest(canonical(r.details), strings.Join(r.DependsOn, " "))
}

// stable returns a property in a form that does not depend on the target.
func (p *properties) stable(key string) string {
	if written := p.written.Get(key); dependsOnTarget(written) {
		return canonical(written.Value())
	}
	return canonical(p.Get(key).Value())
}

func dependsOnTarget(written *yamldoc.Node) bool {
	if !needsRendering(written) {
		return false
	}
	text := value.Str(written.Value())
	return jinja.HasTags(text) && slices.ContainsFunc([]string{"target", "run_started_at", "invocation_id", "modules.datetime"},
		func(name string) bool { return strings.Contains(text, name) })
}

func configDigest(r *resource) string {
	var stable layer
	for _, s := range r.origins {
		switch {
		case slices.Contains([]string{"tags", "docs", "description", "group", "access"}, s.key), s.varies:
			continue // a call that varies is covered by the code that makes it
		case s.key == "meta" && r.Location == "":
			continue // dbt-duckdb reads a source's location from it
		case dependsOnTarget(s.written):
			s.value = s.unrendered()
		}
		stable = append(stable, s)
	}
	settings := stable.merged()
	for _, key := range []string{preHook, postHook} {
		for _, hook := range listOf(settings.At(key)) {
			hook.(*value.Dict).Set("sql", normalize(textOf(hook.(*value.Dict).At("sql"))))
		}
	}
	parts := []string{canonical(settings)}
	if r.Config.Contract {
		for _, column := range r.Columns {
			parts = append(parts, column.Name, column.Type)
		}
		for _, c := range r.constraints() {
			parts = append(parts, c.Type, c.Name, c.Expression, c.To, strings.Join(c.Columns, ","), strings.Join(c.ToColumns, ","))
		}
	}
	return digest(parts...)
}

// fileDigest hashes a file of any size, with "\n" line ends and none at its end. Line ends
// inside quotes are data, so they are kept.
func fileDigest(path string) string {
	in, err := os.Open(path)
	if err != nil {
		return digest(err.Error())
	}
	defer func() { _ = in.Close() }()
	hash, reader := sha256.New(), bufio.NewReaderSize(in, 1<<16)
	quoted, pending := false, ""
	for err == nil || errors.Is(err, bufio.ErrBufferFull) {
		var line []byte
		if line, err = reader.ReadSlice('\n'); len(line) == 0 {
			break
		}
		_, _ = io.WriteString(hash, pending) // a hash accepts every write
		quoted, pending = quoted != (bytes.Count(line, []byte{'"'})%2 == 1), ""
		if err == nil && !quoted {
			line, pending = bytes.TrimSuffix(line[:len(line)-1], []byte{'\r'}), "\n"
		}
		hash.Write(line)
	}
	return hex.EncodeToString(hash.Sum(nil)[:digestBytes])
}
