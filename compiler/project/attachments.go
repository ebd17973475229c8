package project

import (
	"path/filepath"
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/sqlscan"
)

// Attachment is a database that a target opens.
type Attachment struct {
	Name, Location string
	Options        []string // of ATTACH, as SQL
	Pos            diag.Pos
}

// IsFile reports whether the database is a local file.
func (a Attachment) IsFile() bool { return filepath.IsAbs(a.Location) }

// IsPath reports whether the location is a local file's path, which may be relative.
func (a Attachment) IsPath() bool {
	return a.IsFile() || a.Location != "" && !strings.ContainsAny(a.Location, ":=~")
}

// InMemory reports whether the database ends with the process.
func (a Attachment) InMemory() bool { return strings.HasPrefix(a.Location, inMemory) }

// IsReadOnly reports whether the options forbid writing.
func (a Attachment) IsReadOnly() bool {
	return slices.ContainsFunc(a.Options, func(option string) bool {
		return slices.Contains([]string{"read_only", "read_only true"}, strings.ToLower(option))
	})
}

// ReadOnly returns the attachment with that option in place of any other mode.
func (a Attachment) ReadOnly() Attachment {
	a.Options = append(slices.DeleteFunc(slices.Clone(a.Options), func(option string) bool {
		return slices.Contains([]string{"read_only", "readonly", "read_write", "readwrite"}, sqlscan.Verb(option))
	}), "read_only")
	return a
}

// Statement returns the SQL that attaches the database.
func (a Attachment) Statement() diag.Text {
	return attachStatement(a.Location, a.Name, a.Options, a.Pos)
}

// Databases returns the database at the target's path, then those that its Setup attaches.
func (t Target) Databases() []Attachment {
	all := []Attachment{{Name: databaseName(t.Path), Location: t.Path, Pos: t.Pos}}
	for _, statement := range t.Setup {
		if attachment, ok := AttachmentOf(statement); ok {
			all = append(all, attachment)
		}
	}
	return all
}

// AttachmentOf returns what a statement attaches, if it attaches anything.
func AttachmentOf(statement diag.Text) (a Attachment, ok bool) {
	if sqlscan.Verb(statement.Body) != "attach" {
		return a, false
	}
	a.Pos = statement.ErrorAt(0, "").Pos
	depth, start, aliased := 0, 0, false
	for token := range sqlscan.Tokens(statement.Body) {
		switch depth += token.Nesting(); {
		case depth == 0 && aliased:
			a.Name, aliased = token.Value(), false
		case depth == 0 && token.Is("as"):
			aliased = true
		case depth == 0 && token.Kind == sqlscan.String:
			a.Location, a.Name = token.Value(), databaseName(token.Value())
		case depth == 1 && token.Is("(") && start == 0:
			start = token.End()
		case depth == 1 && token.Is(",") || depth == 0 && token.Is(")"):
			a.Options, start = append(a.Options, strings.TrimSpace(statement.Body[start:token.Start])), token.End()
		}
	}
	return a, true
}

// ForTarget loads the project again for another of its profile's targets.
func (p *Project) ForTarget(name string) (*Project, error) {
	options := p.Options
	options.Dir, options.Target = p.Dir, name
	return Load(options)
}
