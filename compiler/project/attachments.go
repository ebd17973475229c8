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

// InMemory reports whether the database ends with the process.
func (a Attachment) InMemory() bool { return strings.HasPrefix(a.Location, inMemory) }

// ReadOnly returns the attachment with that option set.
func (a Attachment) ReadOnly() Attachment {
	if !slices.Contains(a.Options, "read_only") {
		a.Options = append(slices.Clone(a.Options), "read_only")
	}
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

// AttachmentOf returns what a statement of a target's Setup attaches, if it attaches anything.
func AttachmentOf(statement diag.Text) (a Attachment, ok bool) {
	if sqlscan.Verb(statement.Body) != "attach" {
		return a, false
	}
	a.Pos = statement.ErrorAt(0, "").Pos
	depth, start := 0, 0
	for token := range sqlscan.Tokens(statement.Body) {
		switch depth += token.Nesting(); {
		case depth == 0 && token.Kind == sqlscan.String:
			a.Location, a.Name = token.Value(), databaseName(token.Value())
		case depth == 0 && token.Kind == sqlscan.QuotedName:
			a.Name = token.Value()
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
