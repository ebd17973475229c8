package project

import (
	"cmp"
	"encoding/json"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"xform/compiler/diag"
	"xform/compiler/value"
	"xform/compiler/yamldoc"
)

const (
	// SecretPrefix starts the names of the environment variables that hold secrets.
	SecretPrefix = "DBT_ENV_SECRET"
	// Mask stands for a secret in all output.
	Mask = "*****"
)

// namedSecrets returns the values of the variables, of the environment or the command line, whose
// names mark them as secrets.
func namedSecrets(vars *value.Dict) (secrets []string) {
	variables := os.Environ()
	for name, v := range vars.All() {
		variables = append(variables, value.Str(name)+"="+value.Str(v))
	}
	for _, variable := range variables {
		if name, secret, _ := strings.Cut(variable, "="); strings.HasPrefix(name, SecretPrefix) && strings.TrimSpace(secret) != "" {
			secrets = append(secrets, secret)
		}
	}
	return secrets
}

// redactor caches the spellings of a project's secrets.
type redactor struct {
	mu    sync.Mutex
	count int // of the secrets that forms covers
	forms []string
}

func (p *Project) secretForms() []string {
	r := &p.redactor
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.count != len(p.Secrets) {
		r.count, r.forms = len(p.Secrets), nil
		for _, secret := range p.Secrets {
			r.forms = append(r.forms, spellings(secret)...)
		}
		r.forms = distinct(r.forms)
	}
	return r.forms
}

// longLine is the length from which one line of a secret, such as a private key, is itself
// secret: an excerpt shows only one line.
const longLine = 16

func spellings(secret string) (forms []string) {
	plain := []string{strings.TrimSpace(secret)}
	if plain[0] == "" {
		return nil
	}
	for line := range strings.Lines(secret) {
		if line = strings.TrimSpace(line); len(line) >= longLine {
			plain = append(plain, line)
		}
	}
	for _, text := range plain {
		forms = append(forms, url.QueryEscape(text), url.PathEscape(text))
		for _, form := range []string{text, strings.ReplaceAll(text, "'", "''"), strings.ReplaceAll(text, `"`, `""`)} {
			ascii, _ := value.Dumps(form, value.DumpOptions{})
			html, _ := json.Marshal(form)
			for _, quoted := range []string{string(value.AppendJSONString(nil, form)), ascii, string(html), value.Repr(form)} {
				forms = append(forms, form, quoted[1:len(quoted)-1])
			}
		}
	}
	return forms
}

// Redact returns text with each secret masked, also where it is quoted for SQL, JSON or a URL.
func (p *Project) Redact(text string) string {
	if len(p.Secrets) == 0 {
		return text
	}
	spans := p.secretSpans(text)
	if spans == nil {
		return text
	}
	var out strings.Builder
	done := 0
	for _, span := range spans {
		// Secrets that overlap share a mask, so that no part of either is left.
		if span.start >= done {
			out.WriteString(text[done:span.start])
			out.WriteString(Mask)
		}
		done = max(done, span.end)
	}
	return out.String() + text[done:]
}

type span struct{ start, end int }

func (p *Project) secretSpans(text string) (spans []span) {
	for _, form := range p.secretForms() {
		for from := 0; ; {
			at := strings.Index(text[from:], form)
			if at < 0 {
				break
			}
			spans = append(spans, span{from + at, from + at + len(form)})
			from += at + 1
		}
	}
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	return spans
}

// RedactError returns the messages of err without secrets. Unlike Redact on the printed text, it
// also masks a secret of which a source excerpt shows only a part.
func (p *Project) RedactError(err error) error {
	if err == nil || len(p.Secrets) == 0 {
		return err
	}
	var messages diag.List
	messages.Add(err)
	masked := map[*diag.File]*diag.File{}
	for i, original := range messages {
		message := *original
		message.Text, message.Hint, message.Notes = p.Redact(message.Text), p.Redact(message.Hint), slices.Clone(message.Notes)
		for i, note := range message.Notes {
			message.Notes[i].Text = p.Redact(note.Text)
		}
		if file := message.Pos.File; file != nil {
			if masked[file] == nil {
				masked[file] = p.maskedFile(file)
			}
			message.Pos.File = masked[file]
		}
		messages[i] = &message
	}
	return messages
}

// maskedFile keeps every offset and line end, so that positions stay right.
func (p *Project) maskedFile(file *diag.File) *diag.File {
	text := []byte(file.Text)
	for _, span := range p.secretSpans(file.Text) {
		starred(text[span.start:span.end])
	}
	return &diag.File{Path: file.Path, Text: string(text), Builtin: file.Builtin}
}

// starred overwrites text but for its line ends.
func starred(text []byte) []byte {
	for i, c := range text {
		if c != '\n' {
			text[i] = '*'
		}
	}
	return text
}

var (
	yamlKey = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\s-]*(?:([\w-]+):(?:\s|$))?`) })
	// credential finds the passwords of a connection string or a URL's query.
	credential = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)(?:password|passwd|pwd|token|secret|key|signature|sig|credential)\s*=\s*(?:'((?:[^'\\]|\\.)*)'|([^\s&;]+))`)
	})
	userInfo = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`://([^:/@\s]*)(?::(\S*))?@`) })
)

// maskValues hides the values in YAML text but for those of harmless keys. It works on lines,
// because the text may not parse, and keeps every offset.
func maskValues(text string) string {
	harmless := strings.Fields(`type target threads schema database path alias name provider region read_only external_root
		package version local revision subdirectory git`)
	var out strings.Builder
	for line := range strings.Lines(text) {
		match := yamlKey().FindStringSubmatch(line)
		rest := line[len(match[0]):]
		if !slices.Contains(harmless, match[1]) || strings.ContainsAny(rest, "@?#") || strings.Contains(rest, ": ") || len(EmbeddedSecrets(rest)) > 0 {
			rest = string(starred([]byte(rest)))
		}
		out.WriteString(match[0] + rest)
	}
	return out.String()
}

// EmbeddedSecrets returns the passwords and tokens in a URL or a connection string.
func EmbeddedSecrets(location string) (secrets []string) {
	if strings.Contains(location, "=") {
		for _, match := range credential().FindAllStringSubmatch(location, -1) {
			secrets = append(secrets, match[1]+match[2])
		}
	}
	if strings.Contains(location, "@") {
		if match := userInfo().FindStringSubmatch(location); match != nil {
			user, password := match[1], match[2]
			secrets = append(secrets, password)
			if strings.Contains(location, "http") && (password == "" || len(user) >= longLine) {
				secrets = append(secrets, user) // a token in place of the user
			}
		}
	}
	for _, secret := range secrets {
		if decoded, err := url.PathUnescape(secret); err == nil && decoded != secret {
			secrets = append(secrets, decoded)
		}
	}
	return slices.DeleteFunc(secrets, func(secret string) bool { return secret == "" })
}

// isCredential tells by its name whether a setting or an option holds a secret.
func isCredential(key string) bool {
	key = strings.ToLower(key)
	return slices.ContainsFunc([]string{"secret", "password", "passphrase", "pwd", "token", "key", "key_id", "credentials", "connection_string", "headers"},
		func(suffix string) bool { return strings.HasSuffix(key, suffix) })
}

// isPublicSecretField tells the fields of a DuckDB secret that say where and how it applies.
func isPublicSecretField(key string) bool {
	return slices.Contains(strings.Fields(`type name provider persistent scope region endpoint url_style use_ssl verify_ssl
		url_compatibility_mode requester_pays host port database dbname user account_name chain profile refresh validation
		metadata_path data_path oauth2_scope oauth2_server_uri`), strings.ToLower(key))
}

// collectSecrets notes the secrets of a rendered target.
func (p *Project) collectSecrets(output *yamldoc.Node) {
	var collect func(node *yamldoc.Node, isSecret func(key string) bool, all bool)
	collect = func(node *yamldoc.Node, isSecret func(string) bool, all bool) {
		if node.IsNull() {
			return
		}
		for _, item := range node.Items {
			collect(item, isSecret, all)
		}
		for _, entry := range node.Entries {
			collect(entry.Value, isSecret, all || isSecret(entry.Key))
		}
		if _, isFlag := node.Scalar.(bool); all && !isFlag && node.Text() != "" {
			p.Secrets = append(p.Secrets, node.Text())
		}
		p.Secrets = append(p.Secrets, EmbeddedSecrets(node.Text())...)
	}
	for _, entry := range output.Fields() {
		switch entry.Key {
		case "secrets":
			collect(entry.Value, func(key string) bool { return !isPublicSecretField(key) }, false)
		case "http_headers":
			collect(entry.Value, isSecretHeader, false)
		case "client_private_key": // it names a file
		case "attach": // its `secret` only names one
			collect(entry.Value, func(key string) bool { return isCredential(key) && key != "secret" && key != "meta_secret" }, false)
		default:
			collect(entry.Value, isCredential, isCredential(entry.Key))
		}
	}
}
