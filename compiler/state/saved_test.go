package state

import (
	"encoding/json"
	"strings"
	"testing"

	"xform/compiler/graph"
	"xform/compiler/manifest"
)

func outlineOf(t testing.TB, body string) *Outline {
	g, err := graph.New(graph.Parts{Nodes: []*graph.Node{{
		ID: `model.p."m"`, Kind: graph.Model, Relation: graph.Relation{Database: "d", Schema: "s\t", Name: `"m"`},
		Fingerprint: func() graph.Fingerprint { return graph.Fingerprint{Body: body} },
	}}})
	if err != nil {
		t.Fatal(err)
	}
	return Describe(g)
}

func manifestOf(t testing.TB, outline *Outline) string {
	text, err := json.Marshal(map[string]any{
		"disabled": nil, // another tool has sorted the keys
		"metadata": metadata{Schema: manifest.ManifestSchema, Env: map[string]string{manifest.StateKey: outline.Encode("prod", strings.Clone)}},
	})
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestOutlineSurvivesTheManifest(t *testing.T) {
	before, after := outlineOf(t, "1"), outlineOf(t, "2")
	saved, err := decode(strings.NewReader(manifestOf(t, before)))
	if err != nil {
		t.Fatal(err)
	}
	node := after.graph.Nodes[0]
	if saved.Target != "prod" || saved.Relations[node.ID] != node.Relation {
		t.Errorf("read back %+v", saved)
	}
	if changes := saved.Changes(nil, before); len(changes) > 0 {
		t.Errorf("nothing changed, but it finds %v", changes)
	}
	if change := saved.Changes(nil, after)[node]; change.Aspects != Body {
		t.Errorf("the body changed, but it finds %+v", change)
	}
}

func FuzzDecode(f *testing.F) {
	outline := outlineOf(f, "1")
	f.Add(manifestOf(f, outline))
	f.Add(`{"metadata": {"dbt_schema_version": "/manifest/"}, "nodes": {"a": {"resource_type": "model", "config": 1}, "b": null}}`)
	f.Add(`{"metadata": {"env": {"xform_state": "{\"format\": 1, \"nodes\": {\"a\": []}}"}}}`)
	f.Add(`[]`)
	f.Fuzz(func(t *testing.T, text string) {
		saved, err := decode(strings.NewReader(text))
		if (saved == nil) == (err == nil) {
			t.Fatalf("got %v and %v", saved, err)
		}
		if saved != nil && saved.foreign == nil {
			saved.Changes(nil, outline)
		}
	})
}
