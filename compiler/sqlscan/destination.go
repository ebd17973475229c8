package sqlscan

import "slices"

// Destination returns where a statement names the file or the folder that it writes, if it does.
func Destination(statement string) (start, end int) {
	tokens := append(slices.Collect(Tokens(statement)), Token{})
	last := len(tokens) - 1
	at := last
	// EXPLAIN ANALYZE and PREPARE run a COPY too.
	if verb := slices.IndexFunc(tokens, func(t Token) bool { return t.IsAny("copy", "export") }); verb < 0 ||
		verb > 0 && !tokens[0].IsAny("explain", "prepare") {
		return 0, 0
	} else if tokens[verb].Is("export") && tokens[verb+1].Is("database") {
		at = verb + slices.IndexFunc(tokens[verb:], func(t Token) bool { return t.Kind == String || t.Kind == End })
	} else if tokens[verb].Is("copy") {
		for i, depth := verb, 0; i < last && at == last && (depth > 0 || !tokens[i].Is("from")); i++ {
			if depth += tokens[i].Nesting(); depth == 0 && tokens[i].Is("to") {
				at = i + 1
			}
		}
	}
	if at == last {
		return 0, 0
	}
	// A name without quotes, such as out.csv, is several tokens.
	through := at
	for depth := tokens[at].Nesting(); through+1 < last && (depth > 0 || tokens[through].Is(".") || tokens[through+1].Is(".")); {
		through++
		depth += tokens[through].Nesting()
	}
	return tokens[at].Start, tokens[through].End()
}
