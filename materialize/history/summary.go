package history

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
)

// withoutValues says what a message is about. Nothing is filtered out of its text: the result is
// put together from xform's own words, an engine's class of error, and a name that the code spells.
func withoutValues(message *diag.Message) string {
	line, _, _ := strings.Cut(message.Text, "\n")
	gist := regexp.MustCompile(`%[-+#.\d\[\]]*[a-zA-Z]`).ReplaceAllString(message.Gist, "…")
	gist, _, _ = strings.Cut(strings.ReplaceAll(gist, "%%", "%"), "\n")
	if message.Public || gist == line {
		return line
	}
	if strings.Trim(gist, "…:; ") == "" {
		gist = classOf(line)
	}
	gist = strings.TrimSuffix(cmp.Or(gist, "an error"), ":")
	if reason := knownReason(message.Text, message.Pos.File); reason != "" && reason != knownReason(gist, nil) {
		gist += ": " + reason
	}
	return gist + " (values left out)"
}

// classOf returns the class with which an engine's error starts. Only listed ones count, since
// other texts may start with a value.
func classOf(line string) string {
	const (
		duckdb = `(Binder|Catalog|Connection|Constraint|Conversion|Dependency|Divide by Zero|FATAL|HTTP|INTERNAL|INTERRUPT|IO|Invalid|` +
			`Invalid Configuration|Invalid Input|Invalid type|Mismatch Type|Missing Extension|Extension Autoloading|Not implemented|Out of Memory|` +
			`Out of Range|Parser|Permission|Sequence|Serialization|Syntax|TransactionContext) Error`
		trino = `(CATALOG|SCHEMA|TABLE|COLUMN|FUNCTION|TYPE)_NOT_FOUND|SYNTAX_ERROR|TYPE_MISMATCH|AMBIGUOUS_NAME|DIVISION_BY_ZERO|NOT_SUPPORTED|` +
			`INVALID_(CAST_ARGUMENT|FUNCTION_ARGUMENT|LITERAL|VIEW)|NUMERIC_VALUE_OUT_OF_RANGE|CONSTRAINT_VIOLATION|PERMISSION_DENIED|` +
			`EXCEEDED_(TIME|CPU|LOCAL_MEMORY|GLOBAL_MEMORY)_LIMIT|CLUSTER_OUT_OF_MEMORY|NO_NODES_AVAILABLE|REMOTE_(TASK_ERROR|HOST_GONE)|` +
			`QUERY_TEXT_TOO_LARGE|GENERIC_(USER|INTERNAL)_ERROR|ICEBERG_(COMMIT|FILESYSTEM)_ERROR`
	)
	return strings.TrimSuffix(regexp.MustCompile(`^(`+duckdb+`|`+trino+`):`).FindString(line), ":")
}

// knownReason puts a common cause in words of its own. What a sign captures stands in for the
// reason's "…" if code spells it.
func knownReason(text string, code *diag.File) string {
	const name = `["']?([^"'\s!]+)["']?`
	for _, known := range []struct{ signs, reason string }{
		{"no space left|file too large|quota exceeded", "the disk is full"},
		{"no files found|no such file", "a file is missing"},
		{"permission denied|access denied|read-only file system|http 40[13]", "access is denied"},
		{"could not set lock|database is locked", "a database is locked"},
		{"connection (?:refused|reset)|could not (?:resolve|establish)|no such host|timed out", "a server does not answer"},
		{"could not convert|cannot be read as|cannot cast", "a value does not fit its type"},
		{"duplicate key", "a key is repeated"},
		{"not null constraint", "a required value is NULL"},
		{"division by zero", "a division by zero"},
		{"syntax error at or near " + name + "|mismatched input " + name, "a syntax error at …"},
		{"function with name " + name + " does not exist|function " + name + " not registered", "the function … does not exist"},
		{"table (?:with name )?" + name + " does not exist|referenced table " + name + " not found", "the table … does not exist"},
		{"schema (?:with name )?" + name + " does not exist", "the schema … does not exist"},
		{"catalog (?:with name )?" + name + " (?:does not exist|not found)", "the catalog … does not exist"},
		{"type with name " + name + " does not exist", "the type … does not exist"},
		{"column " + name + " (?:not found|was not found|cannot be resolved)|have a column (?:named|with name) " + name, "the column … does not exist"},
		{"ambiguous reference to column name " + name + "|column " + name + " is ambiguous", "the column … is ambiguous"},
		{"column " + name + " must appear in the group by", "the column … is neither grouped nor aggregated"},
		{"no function matches the given name and argument types '(\\w+)", "the function … does not take these types"},
		{"cannot compare values of type|cannot mix values of type|cannot apply operator", "two types do not go together"},
		{"the Python module " + name + " is not installed", "the module … is not installed"},
	} {
		if found := regexp.MustCompile("(?i)" + known.signs).FindStringSubmatch(text); found != nil {
			return strings.Replace(known.reason, "…", asWritten(strings.Join(found[1:], ""), code), 1)
		}
	}
	return ""
}

// asWritten returns each part of a dotted name as code spells it, or "…" where code has no such word.
func asWritten(name string, code *diag.File) string {
	if code == nil || !slices.Contains([]string{".sql", ".sqlx", ".py", ".js", ".yml", ".yaml"}, strings.ToLower(path.Ext(code.Path))) {
		return "…" // the text of any other file may be rows
	}
	words := regexp.MustCompile(`[\pL\pN\pM_]+`).FindAllString(code.Text, -1)
	parts := strings.Split(name, ".")
	for i, part := range parts {
		at := slices.IndexFunc(words, func(word string) bool { return strings.EqualFold(word, part) })
		if parts[i] = "…"; at >= 0 {
			parts[i] = words[at]
		}
	}
	return strings.Join(parts, ".")
}

// placeOf returns a position without the values that partition folders put in a path.
func placeOf(pos diag.Pos) string {
	if where := pos.String(); strings.Contains(where, "=") {
		return regexp.MustCompile(`=[^/]*/`).ReplaceAllString(where, "=…/")
	}
	return pos.String()
}

// verdictOf returns what may be told of a result that has a message and no error.
func verdictOf(result *graph.Result) string {
	switch check := result.Node.Check; {
	case result.Status == graph.Skipped:
	case result.Node.Kind == graph.UnitTest:
		return "its rows differ from the expected ones"
	case check != nil && check.FailCalc != "" && !strings.EqualFold(strings.Join(strings.Fields(check.FailCalc), ""), "count(*)"):
		return "its fail_calc is over the limit (values left out)" // max(salary) is a row's value
	}
	return result.Message
}
