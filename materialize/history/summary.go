package history

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"xform/compiler/diag"
)

// withoutValues returns as much of a message as holds nothing from a row.
func withoutValues(message *diag.Message) string {
	line, _, _ := strings.Cut(message.Text, "\n")
	gist := regexp.MustCompile(`%[-+#.\d\[\]]*[a-zA-Z]`).ReplaceAllString(message.Gist, "…")
	gist, _, _ = strings.Cut(strings.ReplaceAll(gist, "%%", "%"), "\n")
	switch {
	case message.Public || gist == line:
		return line
	case message.Gist == "":
		gist = strings.TrimSuffix(regexp.MustCompile(`^(?:[A-Z][A-Za-z ]{1,24} Error|[A-Z_]{4,40}):`).FindString(line), ":")
		aboutCode := []string{"Parser Error", "Binder Error", "Catalog Error", "Out of Memory Error", "SYNTAX_ERROR", "TYPE_MISMATCH"}
		if slices.Contains(aboutCode, gist) || strings.HasSuffix(gist, "_NOT_FOUND") {
			return quotingOnly(message.Pos.File, line)
		}
	case strings.Trim(gist, "…:; ") == "":
		gist = ""
	}
	gist = strings.TrimSuffix(cmp.Or(gist, "an error"), ":")
	if reason := knownReason(message.Text); reason != "" && reason != knownReason(gist) {
		gist += ": " + reason
	}
	return gist + " (values left out)"
}

// quotingOnly drops the quoted words that code does not hold, since a template may have taken them from a row.
func quotingOnly(code *diag.File, line string) string {
	if code == nil {
		return line
	}
	written, word := strings.ToLower(code.Text), regexp.MustCompile(`[\pL\pN_]+`)
	return regexp.MustCompile(`"[^"]*"?|'[^']*'?`).ReplaceAllStringFunc(line, func(quoted string) string {
		return word.ReplaceAllStringFunc(quoted, func(found string) string {
			if strings.Contains(written, strings.ToLower(found)) {
				return found
			}
			return "…"
		})
	})
}

// knownReason puts a common cause in words of its own, which therefore quote nothing.
func knownReason(text string) string {
	for _, known := range []struct{ signs, reason string }{
		{"no space left|file too large|quota exceeded", "the disk is full"},
		{"no files found|no such file", "a file is missing"},
		{"permission denied|access denied|read-only file system|http 40[13]", "access is denied"},
		{"could not set lock|database is locked", "a database is locked"},
		{"connection (refused|reset)|could not (resolve|establish)|no such host|timed out", "a server does not answer"},
		{"could not convert|cannot be read as|cannot cast", "a value does not fit its type"},
		{"duplicate key", "a key is repeated"},
		{"not null constraint", "a required value is NULL"},
		{"division by zero", "a division by zero"},
	} {
		if regexp.MustCompile("(?i)" + known.signs).MatchString(text) {
			return known.reason
		}
	}
	return ""
}
