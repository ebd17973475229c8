package report

import (
	"slices"

	"xform/compiler/diag"
)

// place returns a position whose path opens from the working directory.
func (r *Reporter) place(pos diag.Pos) diag.Pos {
	if pos.InUserFile() && r.Locate != nil {
		pos.File = &diag.File{Path: r.Locate(pos.File.Path), Text: pos.File.Text}
	}
	return pos
}

// explain spells out an error's messages, with paths that open from the working directory.
func (r *Reporter) explain(err error) string {
	var messages diag.List
	messages.Add(err)
	for i, message := range messages {
		placed := *message
		placed.Pos, placed.Notes = r.place(message.Pos), slices.Clone(message.Notes)
		for n, note := range placed.Notes {
			placed.Notes[n].Pos = r.place(note.Pos)
		}
		messages[i] = &placed
	}
	return messages.Error()
}
