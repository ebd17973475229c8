package project

import "strings"

// Scratch confines a cluster's target to schemas that are dropped afterwards.
type Scratch struct {
	// Name starts the name of each of them.
	Name string
	// Databases holds, in lower case, the catalogs that they are in.
	Databases []string
}

// Schema returns the scratch schema that stands for another.
func (s *Scratch) Schema(original string) string { return s.Name + "_" + strings.ToLower(original) }

// Owns reports whether a schema is a scratch one.
func (s *Scratch) Owns(schema string) bool { return strings.HasPrefix(schema, s.Schema("")) }
