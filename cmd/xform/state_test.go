package main

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// randomProject is a project whose every number reaches the rows of some model.
type randomProject struct {
	checkout
	random *rand.Rand
	// knobs holds the numbers in its files, and models the text of each with a place for its own.
	knobs  map[string]int
	models []string
	kinds  []string
}

const randomModels = 8

func newRandomProject(c checkout, seed uint64) *randomProject {
	p := &randomProject{checkout: c, random: rand.New(rand.NewPCG(seed, 0)), knobs: map[string]int{}}
	for i := range randomModels {
		isScript := p.random.IntN(4) == 0
		reads := func() string {
			name := "numbers"
			if i > 0 && p.random.IntN(4) > 0 {
				name = fmt.Sprint("m", p.random.IntN(i))
			}
			switch {
			case isScript:
				return "${ref('" + name + "')}"
			case p.random.IntN(5) == 0:
				return "{{ source('raw', 'events') }}"
			}
			return "{{ ref('" + name + "') }}"
		}
		term := p.pick("{{ var('v') }}", "{{ plain() }}", "{{ adapter.dispatch('sent')() }}", "{{ apply(passed) }}", "{{ reads_var() }}")
		if isScript {
			term = "${shared.n}"
		}
		p.models = append(p.models, fmt.Sprintf("select a.n * 3 + b.n + %s + OWN as n from %s a, %s b", term, reads(), reads()))
		p.kinds = append(p.kinds, p.pick("table", "table", "view", "ephemeral"))
	}
	return p
}

func (p *randomProject) pick(choices ...string) string { return choices[p.random.IntN(len(choices))] }

func (p *randomProject) save() {
	k := p.knobs
	p.write("xform.yml", fmt.Sprintf("name: shop\nvars: {v: %d, w: %d}", k["v"], k["w"]))
	p.write("seeds/numbers.csv", fmt.Sprintf("n\n%d\n", k["seed"]+2))
	p.write("includes/shared.js", fmt.Sprintf("module.exports = {n: %d};", k["include"]))
	p.write("models/sources.yml", fmt.Sprintf("sources: [{name: raw, tables: [{name: events, identifier: t%d}]}]", k["source"]%2))
	p.write("macros/all.sql", fmt.Sprintf(`{%% macro plain() %%}%d{%% endmacro %%} {%% macro default__sent() %%}%d{%% endmacro %%}
		{%% macro passed() %%}%d{%% endmacro %%} {%% macro apply(f) %%}{{ f() }}{%% endmacro %%} {%% macro reads_var() %%}{{ var('w') }}{%% endmacro %%}`,
		k["plain"], k["sent"], k["passed"]))
	for i, model := range p.models {
		name := fmt.Sprint("m", i)
		if model = strings.Replace(model, "OWN", fmt.Sprint(k[name]), 1); k["broken"] == i+1 {
			model += " where nosuch"
		}
		if strings.Contains(model, "${") {
			p.write("models/"+name+".sqlx", fmt.Sprintf("config {type: %q}\n%s", strings.Replace(p.kinds[i], "ephemeral", "view", 1), model))
		} else {
			p.write("models/"+name+".sql", fmt.Sprintf("{{ config(materialized='%s') }}\n%s", p.kinds[i], model))
		}
	}
}

// change turns one knob, often back to where it was.
func (p *randomProject) change() {
	model := p.random.IntN(randomModels)
	switch knob := p.pick("v", "w", "seed", "include", "source", "plain", "sent", "passed", "kind", "own", "own", "own"); knob {
	case "kind":
		p.kinds[model] = p.pick("table", "view", "ephemeral")
	case "own":
		p.knobs[fmt.Sprint("m", model)] ^= 1
	default:
		p.knobs[knob] ^= 1
	}
	p.save()
}

// interfere runs a command that may hide a change.
func (p *randomProject) interfere() {
	model := fmt.Sprint("m", p.random.IntN(randomModels))
	command := p.pick("compile", "run -s "+model, "build -s +"+model, "build --empty -s "+model, "seed", "build -s state:modified", "build")
	if command == "build" {
		p.knobs["broken"] = 1 + p.random.IntN(randomModels)
		p.save()
	}
	p.try("xform", strings.Fields(command)...)
	p.knobs["broken"] = 0
	p.save()
}

func (p *randomProject) query(script string) []string {
	rows, err := queryFile(filepath.Join(p.dir, "shop.duckdb"), script)
	p.check(err)
	return rows
}

func (p *randomProject) contents() []string {
	selects := []string{"select 'numbers', n from numbers"}
	for i, kind := range p.kinds {
		if kind != "ephemeral" {
			selects = append(selects, fmt.Sprintf("select 'm%d', n from m%[1]d", i))
		}
	}
	return p.query(strings.Join(selects, " union all ") + " order by all")
}

func TestModifiedMissesNothing(t *testing.T) {
	t.Parallel()
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			p := newRandomProject(checkout{t, t.TempDir()}, seed)
			p.save()
			p.query("create schema raw; create table raw.t0 as select 5::bigint as n; create table raw.t1 as select 6::bigint as n")
			p.run("xform", "build")
			for round := range 4 {
				p.change()
				selection := []string{"build", "--select", "state:modified+"}
				if round == 0 {
					selection = append(selection, "--state", "target")
				}
				for range round {
					p.interfere()
					p.change()
				}
				p.run("xform", selection...)
				if left := p.run("xform", "ls", "--select", "state:modified", "--resource-type", "model", "seed", "--quiet", "--why"); p.needsBuild(left) {
					t.Errorf("round %d leaves selected:\n%s", round, left)
				}
				before := p.contents()
				p.run("xform", "build", "--force")
				if after := p.contents(); !slices.Equal(before, after) {
					t.Fatalf("round %d: a full build changes %v to %v", round, before, after)
				}
			}
		})
	}
}

// needsBuild reports whether a listing has a node that is not ephemeral.
func (p *randomProject) needsBuild(listing string) bool {
	for i, kind := range p.kinds {
		if kind != "ephemeral" && strings.Contains(listing, fmt.Sprintf(".m%d\t", i)) {
			return true
		}
	}
	return strings.Contains(listing, ".numbers\t")
}
