package dataform

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/sqlscan"
	"xform/compiler/value"
)

// fingerprint hashes what an action's scripts give, so includes and variables count through
// their effect. If the scripts saw the clock or the target, it takes a session that hides both.
func (f *Frontend) fingerprint(a *action) graph.Fingerprint {
	s := f.live
	affixed := s.databaseSuffix+s.schemaSuffix+s.tablePrefix != ""
	if s.reads.clock || s.reads.names || affixed {
		if neutral := f.under(f.variants.neutral); neutral.byID[a.id] != nil && !neutral.byID[a.id].failed {
			s, a = neutral, neutral.byID[a.id]
		}
	}
	return graph.Fingerprint{Body: s.bodyHash(a), Config: f.configHash(a), Macros: f.readersHash(s, a), Relation: hash(f.neutralTarget(a).String())}
}

func hash(parts ...string) string {
	sum := sha256.New()
	for _, part := range parts {
		_, _ = fmt.Fprintf(sum, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(sum.Sum(nil)[:16])
}

func (s *session) bodyHash(a *action) string {
	normal := func(text diag.Text) string {
		return sqlscan.Normalize(replaceMentions(text, s.mentions(text.Body), func(m mention) diag.Text {
			return diag.Plain(m.within(sqlscan.QuoteName(m.action.id)))
		}).Body)
	}
	var parts []string
	if b := a.builtin; b != nil {
		return hash(sqlscan.Normalize(b.query(sqlscan.QuoteName(b.parent.id), nestable, nestable, func(string) string { return "" })))
	}
	for _, p := range []part{queryPart, prePart, postPart} {
		parts = append(parts, normal(a.sql(p, false)))
		if a.kind == incremental {
			parts = append(parts, normal(a.sql(p, true)))
		}
	}
	for _, in := range a.inputs {
		if in.of != nil {
			parts = append(parts, in.of.id, normal(in.query))
		}
	}
	return hash(parts...)
}

func (f *Frontend) configHash(a *action) string {
	var parts []string
	for key, v := range a.config.All() {
		if !slices.Contains([]string{"name", "description", "tags", "metadata", "filename"}, key.(string)) && value.Truthy(v) {
			parts = append(parts, key.(string)+"="+string(value.AppendJSON(nil, v)))
		}
	}
	for _, c := range a.columns {
		if c.sqlType != "" {
			parts = append(parts, "column "+c.path[0]+" "+sqlscan.Normalize(c.sqlType))
		}
	}
	for _, parent := range a.parents {
		parts = append(parts, "after "+parent.id)
	}
	slices.Sort(parts)
	return hash(append(parts, a.kind.String(), f.neutralTarget(a).String())...)
}

// readersHash covers the code that looks at the naming settings. A branch for one schema suffix
// is never taken in the neutral session, so only its text shows a change.
func (f *Frontend) readersHash(s *session, a *action) string {
	readers := map[string]bool{}
	maps.Copy(readers, a.namingReaders)
	for name := range s.reads.naming {
		if name == a.pos.File.Path || f.sources.folders[name] == "" {
			readers[name] = true
		}
	}
	if len(readers) == 0 {
		return ""
	}
	var parts []string
	for _, name := range sortedKeys(readers) {
		reader := f.sources.script(name)
		if reader.sqlx == nil || s.reads.naming[name] {
			parts = append(parts, reader.codeHash())
		} else {
			// The config did not look, so its descriptions stay out.
			_, blocks, _ := strings.Cut(reader.code.Body, blocksHead)
			parts = append(parts, normalizeJS(blocks))
		}
	}
	return hash(parts...)
}

func (s *script) codeHash() string {
	s.hashOnce.Do(func() { s.hash = hash(normalizeJS(s.code.Body)) })
	return s.hash
}
