package sqlscan

import "iter"

// DottedNames yields each name in sql with the names that dots join to it, keywords included.
func DottedNames(sql string) iter.Seq[[]Token] {
	return func(yield func([]Token) bool) {
		var name []Token
		joined := false
		for token := range Tokens(sql) {
			if token.Is(".") && name != nil && !joined {
				joined = true
				continue
			}
			if name != nil && (!joined || !token.IsName()) {
				if !yield(name) {
					return
				}
				name = nil
			}
			if joined = false; token.IsName() {
				name = append(name, token)
			}
		}
		if name != nil {
			yield(name)
		}
	}
}
