package dbt

import (
	"cmp"
	"slices"

	"xform/compiler/diag"
	"xform/compiler/graph"
)

// Link resolves references, to another front end's nodes too, and returns all nodes.
func (f *Frontend) Link(foreign, foreignDisabled []*graph.Node) (graph.Parts, diag.List) {
	own := len(f.resources)
	for i, node := range slices.Concat(foreign, foreignDisabled) {
		b := cmp.Or(f.named[node.Package], f.root)
		f.resources = append(f.resources, &resource{Node: node, bundle: b, foreign: true, disabled: i >= len(foreign)})
	}
	f.index = f.newIndex()
	f.applyPending()
	f.declareUnitTests()
	if own > 0 || len(f.pending) > 0 {
		for _, r := range f.resources {
			f.link(r)
		}
		f.checkGroups()
		f.warnOfGrants()
		f.warnOfUnusedFolders()
	}

	var parts graph.Parts
	for _, r := range f.resources {
		if r.disabled {
			parts.Disabled = append(parts.Disabled, r.Node)
			continue
		}
		parts.Nodes = append(parts.Nodes, r.Node)
		if r.Kind == graph.Operation && !r.foreign {
			if r.Tags[0] == onRunStart {
				parts.OnRunStart = append(parts.OnRunStart, r.Node)
			} else {
				parts.OnRunEnd = append(parts.OnRunEnd, r.Node)
			}
		}
	}
	return parts, f.takeMessages()
}

// link gives a node its edges. A test of something that is not there is disabled.
func (f *Frontend) link(r *resource) {
	if r.disabled {
		return
	}
	if r.test != nil {
		f.attachTest(r)
	}
	if r.Kind == graph.Model {
		f.warnOfDeprecation(r)
	}
	// dbt lists sources first.
	order := []graph.Kind{graph.Source, graph.Model, graph.Metric, measure}
	slices.SortStableFunc(r.references, func(a, b reference) int { return slices.Index(order, a.kind) - slices.Index(order, b.kind) })
	for _, ref := range r.references {
		target, err := f.index.find(ref, r.bundle)
		if f.report(err) {
			continue
		}
		if target == nil || target.disabled {
			f.reportMissing(r, ref, target)
			continue
		}
		if ref.resolved != nil {
			*ref.resolved = target.ID
		}
		if target == r && ref.mayBeSelf {
			continue
		}
		if target.Kind == graph.Model && r.Kind != graph.Test {
			f.warnOfDeprecatedRef(ref, target)
		}
		f.checkAccess(r, ref, target)
		r.DependsOn = appendNew(r.DependsOn, target.ID)
	}
	if r.disabled {
		r.DependsOn = nil
	}
}

func (f *Frontend) reportMissing(r *resource, ref reference, disabled *resource) {
	switch quiet := disabled == nil && f.mayDeclare(ref.name); {
	case r.Kind == graph.Test:
		r.disabled = true
		if disabled == nil && !quiet {
			message := f.index.missing(ref, nil)
			message.Text = "the test " + r.Name + " is skipped: " + message.Text
			f.warn("NodeNotFoundOrDisabled", message)
		}
	case !quiet:
		f.report(f.index.missing(ref, disabled))
	}
}

func (f *Frontend) checkAccess(r *resource, ref reference, target *resource) {
	closed := target.bundle.restrictAccess && target.bundle != r.bundle
	switch {
	case r.unlinked:
	case target.Access == "private" && (r.Group == "" || r.Group != target.Group || closed):
		f.report(diag.Errorf(ref.pos, "%s cannot read %s, which is private to the group '%s'", r.Name, target.Name, target.Group).
			WithHint("put %s in that group, or set the access of %s to protected", r.Name, target.Name))
	case target.Access == "protected" && closed:
		f.report(diag.Errorf(ref.pos, "%s cannot read %s, which is protected in the package %s", r.Name, target.Name, target.Package).
			WithHint("the package has restrict-access set, so only its public models can be read"))
	}
}

func (f *Frontend) checkGroups() {
	groups := map[string]*properties{}
	var names []string
	for _, p := range f.groups {
		f.checkKeys(p.Node, "name", "owner", "description", "config")
		if first := groups[p.name]; first != nil && first.file.bundle == p.file.bundle {
			f.report(twice("groups", p.name, p.Pos(), first.Pos()))
		}
		groups[p.name], names = p, append(names, p.name)
	}
	for _, r := range f.resources {
		if r.Group != "" && groups[r.Group] == nil && !r.disabled && !r.foreign && r.test == nil && !f.mayDeclare(r.Group) {
			f.report(configReader{f, r}.errorf("group", "there is no group named '%s'", r.Group).
				WithHint("declare it under groups in a property file").WithSuggestion(r.Group, names))
		}
	}
}

func (f *Frontend) warnOfGrants() {
	for _, r := range f.resources {
		if c := (configReader{f, r}); !r.disabled && !r.foreign && r.Builds() && c.has("grants") && r.Config.Grants == nil {
			f.warn("AdapterEventWarning", c.errorf("grants", "grants have no effect, because DuckDB has no privileges"))
			return
		}
	}
}
