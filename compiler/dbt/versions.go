package dbt

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/value"
	"xform/compiler/yamldoc"
)

// versionsOf returns a copy of a model's entry for each of its versions.
func (f *Frontend) versionsOf(p *properties) (versions []*properties) {
	if p.section != "models" {
		return nil
	}
	written := oneOrMany(p.written.Get("versions"))
	for i, node := range f.mappings(p.Get("versions"), "versions") {
		f.checkKeys(node, "v", "defined_in", "description", "access", "config", "constraints", "docs", "data_tests", "tests", "columns", "deprecation_date")
		number := f.required(node, "v")
		if number == "" {
			continue
		}
		if first := slices.IndexFunc(versions, func(other *properties) bool { return other.version.name == number }); first >= 0 {
			f.report(twice("versions of "+p.name, number, node.Pos(), versions[first].version.Pos()))
			continue
		}
		version := *p
		version.version = &properties{Node: node, written: node, name: number}
		if i < len(written) {
			version.version.written = written[i]
		}
		version.columns = append(f.inheritedColumns(p.columns, node), f.columnsOf(node)...)
		versions = append(versions, &version)
	}
	return versions
}

// inheritedColumns returns those of a model's columns that a version includes.
func (f *Frontend) inheritedColumns(columns []*yamldoc.Node, version *yamldoc.Node) []*yamldoc.Node {
	columns = slices.Clone(columns)
	for _, choice := range oneOrMany(version.Get("columns")) {
		include := choice.Get("include")
		if include == nil {
			continue
		}
		all := include.Text() == "all" || include.Text() == "*"
		included, excluded := f.texts(include, "include"), f.texts(choice.Get("exclude"), "exclude")
		columns = slices.DeleteFunc(columns, func(column *yamldoc.Node) bool {
			name := column.Get("name").Text()
			return !all && !slices.Contains(included, name) || slices.Contains(excluded, name)
		})
	}
	return columns
}

// number returns the version that the entry stands for, as YAML types it, or nil.
func (p *properties) number() any {
	if p.version == nil {
		return nil
	}
	return p.version.Get("v").Value()
}

func compareVersions(a, b *properties) int {
	x, errX := strconv.ParseFloat(a.version.name, 64)
	y, errY := strconv.ParseFloat(b.version.name, 64)
	if errX != nil || errY != nil {
		return cmp.Compare(a.version.name, b.version.name)
	}
	return cmp.Compare(x, y)
}

// attachVersions finds the file of each version and renames its node.
func (f *Frontend) attachVersions(versions []*properties, byName map[string][]*resource) {
	latest := slices.MaxFunc(versions, compareVersions)
	if chosen := latest.Get("latest_version"); !chosen.IsNull() {
		if at := slices.IndexFunc(versions, func(p *properties) bool { return p.version.name == chosen.Text() }); at >= 0 {
			latest = versions[at]
		} else {
			f.report(diag.Errorf(chosen.Pos(), "%s has no version %s", latest.name, chosen.Text()).WithHint("latest_version must be among versions"))
		}
	}
	for _, p := range versions {
		suffix := "v" + p.version.name
		definedIn := cmp.Or(p.version.Get("defined_in").Text(), p.name+"_"+suffix)
		targets := f.describedBy(p, byName[definedIn])
		if len(targets) == 0 && p == latest {
			targets = f.describedBy(p, byName[p.name])
		}
		if len(targets) == 0 {
			f.warn("NoNodeForYamlKey", diag.Errorf(p.version.Pos(), "version %s of %s has no file", p.version.name, p.name).
				WithHint("add %s.sql, or name its file with defined_in", definedIn))
			continue
		}
		r := targets[0]
		if r.properties != nil {
			f.report(describedTwice(p, r.properties))
			continue
		}
		r.properties, r.Name, r.Version, r.Latest = p, p.name, p.number(), latest.number()
		r.ID = string(graph.Model) + "." + r.Package + "." + p.name + "." + suffix
		r.FQN = append(r.FQN[:len(r.FQN)-1], p.name, suffix)
	}
}

// isLatest reports whether a ref without a version means this node.
func (r *resource) isLatest() bool { return r.Version == nil || value.Equal(r.Version, r.Latest) }

// deprecation returns the time after which a model is no longer supported.
func (f *Frontend) deprecation(p *properties) (time.Time, bool) {
	if p == nil {
		return time.Time{}, false
	}
	written := cmp.Or(p.version, p).Get("deprecation_date")
	if written.IsNull() {
		return time.Time{}, false
	}
	date, ok := parseTime(written.Text())
	if !ok {
		f.report(diag.Errorf(written.Pos(), "deprecation_date must be a date or a time, such as 2024-01-31"))
	}
	return date, ok
}

func (f *Frontend) warnOfDeprecation(r *resource) {
	if date, ok := f.deprecation(r.properties); ok && date.Before(f.project.Options.Invocation.Started) {
		f.warn("DeprecatedModel", diag.Errorf(r.properties.Pos(), "%s passed its deprecation date on %s", r.Name, date.Format(time.DateOnly)).
			WithHint("disable or remove it"))
	}
}

func (f *Frontend) warnOfDeprecatedRef(ref reference, target *resource) {
	date, ok := f.deprecation(target.properties)
	if !ok {
		return
	}
	event, verb := "UpcomingReferenceDeprecation", "will be"
	if date.Before(f.project.Options.Invocation.Started) {
		event, verb = "DeprecatedReference", "was"
	}
	f.warn(event, diag.Errorf(ref.pos, "%s %s deprecated on %s", ref.label(), verb, date.Format(time.DateOnly)).WithHint("move to another model or version"))
}
