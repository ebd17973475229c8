package site

import (
	"os"
	"regexp"
	"slices"
	"strings"

	"xform/compiler/graph"
	"xform/compiler/project"
	"xform/compiler/sqlscan"
	"xform/compiler/value"
)

// secrets masks more than other output does, because the page is made to be passed around.
type secrets struct {
	// known holds the project's own secrets, and the variables that are named like credentials.
	known *project.Project
	// environment holds the other environment variables, any of which a template may have read.
	environment []variable
	credential  *regexp.Regexp
}

type variable struct {
	name, value string
	masker      *project.Project
}

// A shorter value turns up in ordinary text by chance: below the first even if a node names its
// variable, and below the second unless it does.
const (
	shortestNamed   = 4
	shortestUnnamed = 8
)

func findSecrets(p *project.Project, g *graph.Graph) *secrets {
	s := &secrets{
		known:      &project.Project{Secrets: slices.Clone(p.Secrets)},
		credential: regexp.MustCompile(`(?i)(^|_)(pass|salt|pepper|auth|dsn|key_id|pin|pat)(_|$)|secret|passw|passphrase|token|credential|connection_string|(api|access|private|account|hash|encryption|signing|license)_?key|.pwd$`),
	}
	names := map[string]bool{p.Target.Name: true}
	for _, node := range g.Nodes {
		names[node.Name], names[node.Package], names[node.Relation.Schema], names[node.Relation.Database] = true, true, true, true
	}
	note := func(name, text string) (ordinary bool) {
		if len(strings.TrimSpace(text)) < shortestNamed || names[text] || slices.Contains([]string{"true", "false"}, strings.ToLower(text)) {
			return false
		}
		if s.credential.MatchString(name) && name != "OLDPWD" {
			s.known.Secrets = append(s.known.Secrets, text)
			return false
		}
		return true
	}
	for _, entry := range os.Environ() {
		name, text, _ := strings.Cut(entry, "=")
		// The folders above the project are in every absolute path.
		if note(name, text) && !strings.HasPrefix(p.Dir+"/", strings.TrimSuffix(text, "/")+"/") {
			s.environment = append(s.environment, variable{name, text, &project.Project{Secrets: []string{text}}})
		}
	}
	for name, v := range p.Options.Vars.All() {
		note(value.Str(name), value.Str(v))
	}
	return s
}

// mask hides the known secrets in text, and the credentials that it spells out.
func (s *secrets) mask(text string) string {
	text = s.known.Redact(text)
	lower := strings.ToLower(text)
	if !slices.ContainsFunc([]string{"://", "passw", "secret", "token", "key_id", "connection_string"}, func(sign string) bool { return strings.Contains(lower, sign) }) {
		return text
	}
	return (&project.Project{Secrets: spelledOut(text)}).Redact(text)
}

// spelledOut finds the credentials in addresses, connection strings and the options of CREATE SECRET.
func spelledOut(text string) (found []string) {
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return r <= ' ' || strings.ContainsRune(`'"<>()`, r) }) {
		if strings.Contains(word, "://") {
			found = append(found, project.EmbeddedSecrets(word)...)
		}
	}
	var last sqlscan.Token
	for token := range sqlscan.Tokens(text) {
		switch {
		case token.Kind != sqlscan.String:
		case slices.ContainsFunc([]string{"secret", "password", "token", "bearer_token", "session_token", "key_id", "client_secret", "connection_string"}, last.Is):
			found = append(found, token.Value())
		case strings.Contains(strings.ToLower(token.Text), "password="):
			found = append(found, project.EmbeddedSecrets(token.Value())...)
		}
		last = token
	}
	return slices.DeleteFunc(found, func(secret string) bool { return len(secret) < shortestNamed || strings.Contains(secret, "{") })
}

// maskRendered is mask for what a template made. It also hides the values that came from the
// environment, as far as the node's own file does not show them. node may be nil.
func (s *secrets) maskRendered(node *graph.Node, text string) string {
	if text == "" {
		return ""
	}
	source := ""
	if node != nil && node.Pos.Known() {
		source = node.Pos.File.Text
	}
	text = s.mask(text)
	for _, v := range s.environment {
		if masked := v.masker.Redact(text); masked != text && !strings.Contains(source, v.value) &&
			(len(v.value) >= shortestUnnamed || strings.Contains(source, v.name)) {
			text = masked
		}
	}
	return text
}
