package project

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/sqlscan"
	"xform/compiler/value"
	"xform/compiler/yamldoc"
)

// optionText returns a value as the text from which DuckDB casts it.
func optionText(node *yamldoc.Node) string {
	if flag, ok := node.Scalar.(bool); ok {
		return fmt.Sprint(flag)
	}
	return value.Str(node.Value())
}

// literal returns a value as SQL: a string, or a list or a map of them.
func literal(node *yamldoc.Node) string {
	var parts []string
	for _, item := range node.Items {
		parts = append(parts, literal(item))
	}
	for _, entry := range node.Entries {
		parts = append(parts, sqlscan.QuoteString(entry.Key)+": "+literal(entry.Value))
	}
	switch node.Kind {
	case yamldoc.List:
		return "[" + strings.Join(parts, ", ") + "]"
	case yamldoc.Mapping:
		return "map {" + strings.Join(parts, ", ") + "}"
	}
	return sqlscan.QuoteString(optionText(node))
}

// nameSQL quotes a name if it needs quotes and has none.
func nameSQL(name string) string {
	if name = unquoted(name); sqlscan.IsPlainName(name) {
		return name
	}
	return sqlscan.QuoteName(name)
}

// unquoted removes the quotes that dbt-duckdb, which pastes names into SQL, makes users write.
func unquoted(text string) string {
	if len(text) >= 2 && (text[0] == '"' || text[0] == '\'') && text[len(text)-1] == text[0] {
		return sqlscan.Token{Text: text}.Value()
	}
	return text
}

func (r *reader) settingStatements(settings *yamldoc.Node) (statements []diag.Text) {
	for _, entry := range r.entries(settings) {
		if !entry.Value.IsNull() {
			statements = append(statements, diag.Generated("set "+nameSQL(entry.Key)+" = "+literal(entry.Value), entry.Pos()))
		}
	}
	return statements
}

func (r *reader) extensionStatements(extensions *yamldoc.Node) (statements []diag.Text) {
	linkedIn := []string{"icu", "json", "parquet", "tpch", "tpcds"}
	for _, extension := range r.items(extensions) {
		name, from := extension.Text(), ""
		if name == "" {
			name = r.required(extension, "name", "an extension")
		}
		if repository := unquoted(r.text(extension.Get("repo"))); sqlscan.IsPlainName(repository) {
			from = " from " + repository
		} else if repository != "" {
			from = " from " + sqlscan.QuoteString(repository)
		}
		if strings.EqualFold(name, "delta") {
			continue // xform reads Delta tables itself
		}
		if !slices.Contains(linkedIn, strings.ToLower(name)) {
			statements = append(statements, diag.Generated("install "+sqlscan.QuoteString(name)+from, extension.Pos()))
		}
		statements = append(statements, diag.Generated("load "+sqlscan.QuoteString(name), extension.Pos()))
	}
	return statements
}

func (r *reader) secretStatements(output *yamldoc.Node) (statements []diag.Text) {
	secrets := slices.Clone(r.items(output.Get("secrets")))
	if provider := output.Get("use_credential_provider"); r.text(provider) == "aws" {
		secrets = append(secrets, provider.With(value.NewDict("type", "s3", "provider", "credential_chain")))
	} else if provider.Text() != "" {
		r.fail(provider.Pos(), "'use_credential_provider' can only be 'aws'").hint("describe other providers under 'secrets'")
	}
	for i, secret := range secrets {
		fields := []string{"type " + nameSQL(r.required(secret, "type", "a secret"))}
		for _, entry := range secret.Fields() {
			switch {
			case entry.Value.IsNull(), entry.Key == "type", entry.Key == "name", entry.Key == "persistent":
			case entry.Key == "provider":
				fields = append(fields, "provider "+nameSQL(r.text(entry.Value)))
			case entry.Key == "extra_http_headers" && isStringMap(entry.Value.Text()):
				fields = append(fields, entry.Key+" "+entry.Value.Text())
			default:
				fields = append(fields, nameSQL(entry.Key)+" "+literal(entry.Value))
			}
		}
		kind := "secret"
		if r.flag(secret.Get("persistent")) {
			kind = "persistent secret"
		}
		name := cmp.Or(r.text(secret.Get("name")), fmt.Sprintf("_dbt_secret_%d", i+1))
		sql := fmt.Sprintf("create or replace %s %s (%s)", kind, nameSQL(name), strings.Join(fields, ", "))
		statements = append(statements, diag.Generated(sql, secret.Pos()))
	}
	return statements
}

// isStringMap reports SQL that is no more than a map of strings, such as map {'a': 'b'}.
func isStringMap(sql string) bool {
	for token := range sqlscan.Tokens(sql) {
		if token.Kind != sqlscan.String && !slices.ContainsFunc([]string{"map", "{", "}", ":", ","}, token.Is) {
			return false
		}
	}
	return sqlscan.Verb(sql) == "map"
}

// attachStatements also returns the names of the attached databases.
func (p *Project) attachStatements(r *reader, attach *yamldoc.Node) (statements []diag.Text, names []string) {
	for _, attachment := range r.items(attach) {
		location := r.required(attachment, "path", "an attached database")
		alias := unquoted(r.text(attachment.Get("alias")))
		kind := strings.ToLower(cmp.Or(attachment.Get("type").Text(), attachment.Get("options").Get("type").Text()))
		// The path of any other type is a connection string.
		if kind == "" || kind == "duckdb" || kind == "sqlite" {
			location = p.locate(r, attachment.Get("path"), location)
		}
		name := cmp.Or(alias, databaseName(location))
		if isReservedDatabase(name) {
			r.fail(attachment.Pos(), "DuckDB keeps the name '%s' for itself", name).hint("rename the file, or give it another 'alias'")
		}
		names = append(names, name)
		statements = append(statements, attachStatement(location, alias, r.attachOptions(attachment), attachment.Pos()))
	}
	return statements, names
}

func (r *reader) attachOptions(attachment *yamldoc.Node) (options []string) {
	entries := slices.Clone(r.entries(attachment.Get("options")))
	known := []string{"path", "alias", "options", "is_ducklake", "capabilities", "type", "secret", "read_only"}
	for _, entry := range attachment.Fields() {
		switch {
		case !slices.Contains(known, entry.Key):
			r.errs.Add(diag.Warnf(entry.Pos(), "an attached database has no key '%s', so it has no effect", entry.Key).
				WithHint("options of ATTACH go under 'options'").WithSuggestion(entry.Key, known))
		case entry.Key != "type" && entry.Key != "secret" && entry.Key != "read_only", !value.Truthy(entry.Value.Value()):
		case attachment.Get("options").Get(entry.Key) != nil:
			r.fail(entry.Pos(), "'%s' is set both here and under 'options'", entry.Key).hint("remove one of them")
		default:
			entries = append(entries, entry)
		}
	}
	for _, entry := range entries {
		text, isText := entry.Value.Scalar.(string)
		switch key := nameSQL(entry.Key); {
		case entry.Value.IsNull():
		case key == "read_only":
			if r.flag(entry.Value) {
				options = append(options, key)
			}
		case key == "type" || key == "secret":
			options = append(options, key+" "+nameSQL(r.text(entry.Value)))
		case isText:
			options = append(options, key+" "+sqlscan.QuoteString(unquoted(text)))
		case value.IsNumber(entry.Value.Scalar), entry.Value.Scalar == true, entry.Value.Scalar == false:
			options = append(options, key+" "+optionText(entry.Value))
		default:
			options = append(options, key+" "+literal(entry.Value))
		}
	}
	return options
}

func attachStatement(location, alias string, options []string, pos diag.Pos) diag.Text {
	sql := "attach if not exists " + sqlscan.QuoteString(location)
	if alias != "" {
		sql += " as " + sqlscan.QuoteName(alias)
	}
	if len(options) > 0 {
		sql += " (" + strings.Join(options, ", ") + ")"
	}
	return diag.Generated(sql, pos)
}
