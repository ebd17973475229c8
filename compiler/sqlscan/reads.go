package sqlscan

// OnlyReads reports whether a statement is a query, as opposed to anything that may write.
func OnlyReads(statement string) bool {
	switch Verb(statement) {
	case "select", "from", "values", "describe", "show", "summarize", "pivot", "unpivot", "table":
		return true
	case "with":
		last := Token{}
		for token := range Tokens(statement) {
			if (last.Is(")") || last.Is("(")) && (token.Is("insert") || token.Is("update") || token.Is("delete") || token.Is("merge")) {
				return false
			}
			last = token
		}
		return true
	}
	return false
}
