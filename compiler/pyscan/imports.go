package pyscan

import "strings"

// Imports returns the dotted names that a file may import, wherever it does so. A relative one
// keeps its leading dots. For `from a import b` they are a and a.b, since b may be a module.
func Imports(tokens Tokens) (names []string) {
	p := &parser{Tokens: tokens}
	for p.at < len(tokens) {
		switch {
		case p.take("from"):
			if base := p.dotted(); p.take("import") {
				names = append(names, base)
				if !strings.HasSuffix(base, ".") {
					base += "."
				}
				p.take("(")
				names = p.imported(names, base)
			}
		case p.take("import"):
			names = p.imported(names, "")
		case (p.take("import_module") || p.take("__import__")) && p.take("("):
			if name, ok := p.text(); ok && name != "" {
				names = append(names, name.(string))
			}
		default:
			p.at++
		}
	}
	return names
}

func (p *parser) imported(names []string, base string) []string {
	for more := true; more; more = p.take(",") {
		if name := p.dotted(); name != "" {
			names = append(names, base+name)
		}
		if p.take("as") {
			p.at++
		}
	}
	return names
}

func (p *parser) dotted() string {
	var name strings.Builder
	for wantName := true; ; p.at++ {
		token := p.At(p.at)
		if !token.Is(".") && (!wantName || token.Kind != Name || token.Is("import")) {
			return name.String()
		}
		wantName = token.Is(".")
		name.WriteString(token.Text)
	}
}
