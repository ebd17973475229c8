package state

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"xform/compiler"
	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/manifest"
	"xform/compiler/value"
)

// format is the version of what Encode writes. A manifest with another is read as one of dbt's.
const format = 1

// encoded is an outline inside manifest.json.
type encoded struct {
	Format int    `json:"format"`
	Target string `json:"target"`
	// Nodes holds, by ID, a definition and then the database, schema and name of any relation.
	Nodes map[string][]string `json:"nodes"`
}

// Encode returns the outline as text for manifest.json. target names the profile's target, and
// redact masks the secrets in relations' names.
func (o *Outline) Encode(target string, redact func(string) string) string {
	out := value.AppendJSON(make([]byte, 0, 160*len(o.definitions)), value.NewDict("format", format, "target", target))
	out = append(out[:len(out)-1], `,"nodes":{`...)
	for i, node := range o.graph.Nodes {
		if i > 0 {
			out = append(out, ',')
		}
		out = value.AppendJSONString(append(value.AppendJSONString(out, node.ID), ":["...), string(o.definitions[i]))
		if isStored(node) {
			for _, part := range [...]string{node.Relation.Database, node.Relation.Schema, node.Relation.Name} {
				out = value.AppendJSONString(append(out, ','), redact(part))
			}
		}
		out = append(out, ']')
	}
	return string(append(out, "}}"...))
}

// isStored reports whether other nodes read node from a table or a view.
func isStored(node *graph.Node) bool {
	return node.Builds() && node.Writes() || node.Kind == graph.Source && node.Location == ""
}

// Relations returns, by ID, where a graph's models, seeds, snapshots and sources are stored.
func Relations(g *graph.Graph) map[string]graph.Relation {
	relations := map[string]graph.Relation{}
	for _, node := range g.Nodes {
		if isStored(node) {
			relations[node.ID] = node.Relation
		}
	}
	return relations
}

// Saved is the project as a manifest.json describes it.
type Saved struct {
	// Target is the name of the target for which it was written, if that is known.
	Target string
	// Relations holds, by ID, where the models, seeds, snapshots and sources are stored.
	Relations map[string]graph.Relation

	own     map[string][]string
	foreign *dbtManifest
}

type metadata struct {
	Schema    string            `json:"dbt_schema_version"`
	Generated time.Time         `json:"generated_at"`
	Env       map[string]string `json:"env"`
}

// Read reads the manifest.json in folder, which xform or dbt wrote.
func Read(folder string) (*Saved, error) {
	path := filepath.Join(folder, "manifest.json")
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, diag.Errorf(diag.Pos{}, "there is no state to compare with: %s does not exist", path).
			WithHint("name a folder with the manifest.json that `xform parse`, a build or dbt wrote")
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	saved, err := decode(file)
	if err != nil {
		return nil, diag.Errorf(diag.Pos{}, "cannot use %s as state: %v", path, err).WithHint("write it again with `xform parse`")
	}
	return saved, nil
}

func decode(file io.ReadSeeker) (*Saved, error) {
	if saved := decodeOwn(file); saved != nil {
		return saved, nil
	}
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	foreign := &dbtManifest{}
	if err := json.NewDecoder(file).Decode(foreign); err != nil {
		return nil, err
	}
	if !strings.Contains(foreign.Metadata.Schema, "/manifest/") {
		return nil, errors.New("it is not a manifest")
	}
	if saved := foreign.Metadata.saved(); saved != nil {
		return saved, nil
	}
	return &Saved{Relations: foreign.relations(), foreign: foreign}, nil
}

// decodeOwn reads no further than the metadata, with which xform starts the file.
func decodeOwn(file io.Reader) *Saved {
	decoder := json.NewDecoder(bufio.NewReaderSize(file, 1<<16))
	for _, want := range []json.Token{json.Delim('{'), "metadata"} {
		if token, err := decoder.Token(); err != nil || token != want {
			return nil
		}
	}
	var head metadata
	if decoder.Decode(&head) != nil {
		return nil
	}
	return head.saved()
}

func (m metadata) saved() *Saved {
	var own encoded
	if json.Unmarshal([]byte(m.Env[manifest.StateKey]), &own) != nil || own.Format != format {
		return nil
	}
	saved := &Saved{Target: own.Target, Relations: map[string]graph.Relation{}, own: own.Nodes}
	for id, fields := range own.Nodes {
		if len(fields) == 4 {
			saved.Relations[id] = graph.Relation{Database: fields[1], Schema: fields[2], Name: fields[3]}
		}
	}
	return saved
}

// Changes returns how a program's nodes differ from the saved ones. now is its outline.
func (s *Saved) Changes(program *compiler.Program, now *Outline) Changes {
	if s.foreign != nil {
		return now.compare(newDbtComparison(s.foreign, program).differences)
	}
	return now.compare(func(node *graph.Node) (Aspects, bool) {
		fields := s.own[node.ID]
		if len(fields) == 0 {
			return 0, false
		}
		return now.of(node).differences(definition(fields[0])), true
	})
}
