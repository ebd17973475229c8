package sqlscan

import "strings"

// QuoteName returns name as a quoted identifier.
func QuoteName(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// QuoteNames returns names quoted and joined with commas.
func QuoteNames(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = QuoteName(name)
	}
	return strings.Join(quoted, ", ")
}

// QuoteString returns text as a string literal.
func QuoteString(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// IsPlainName reports whether name can only be read as a column's name when left unquoted.
func IsPlainName(name string) bool {
	plain := prefixLength(name, func(c byte) bool { return c < 0x80 && isWordPart(c) })
	return name != "" && plain == len(name) && !isDigit(name[0]) && !IsReserved(name)
}

// IsReserved reports whether word cannot name a column without quotes.
func IsReserved(word string) bool {
	switch strings.ToLower(word) {
	case "all", "analyse", "analyze", "and", "anti", "any", "array", "as", "asc", "asof", "asymmetric", "at",
		"authorization", "binary", "both", "by", "case", "cast", "check", "collate", "collation", "column",
		"concurrently", "constraint", "create", "cross", "default", "deferrable", "desc", "describe", "distinct",
		"do", "else", "end", "except", "false", "fetch", "for", "foreign", "freeze", "from", "full", "glob",
		"group", "having", "ilike", "in", "initially", "inner", "intersect", "into", "is", "isnull",
		"join", "lambda", "lateral", "leading", "left", "like", "limit", "natural", "not", "notnull", "null",
		"offset", "on", "only", "or", "order", "outer", "overlaps", "pivot", "pivot_longer", "pivot_wider",
		"placing", "positional", "primary", "qualify", "references", "returning", "right", "select", "semi",
		"show", "similar", "some", "summarize", "symmetric", "table", "tablesample", "then", "to", "trailing",
		"true", "union", "unique", "unpack", "unpivot", "using", "variadic", "verbose", "when", "where",
		"window", "with":
		return true
	}
	return false
}

// EscapeGlob returns the file pattern that matches path alone.
func EscapeGlob(path string) string {
	return strings.NewReplacer("[", "[[]", "*", "[*]", "?", "[?]").Replace(path)
}
