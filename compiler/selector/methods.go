package selector

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/value"
)

type predicate func(*graph.Node) bool

func methodNames() []string {
	return []string{"access", "config", "exposure", "file", "fqn", "group", "metric", "package", "path",
		"resource_type", "result", "saved_query", "semantic_model", "source", "source_status", "state",
		"tag", "test_name", "test_type", "unit_test", "version"}
}

func isMethod(name string) bool { return slices.Contains(methodNames(), name) }

// search returns the nodes that a criterion's method matches.
func (e *evaluator) search(c criterion, required bool) set {
	if c.method == "state" || c.method == "result" || c.method == "source_status" {
		return e.searchSupplied(c)
	}
	found := set{}
	matches, err := e.predicate(c)
	if err != nil {
		e.messages.Add(err)
		return found
	}
	why := "matches " + c.String()
	for _, node := range e.candidates(c) {
		if matches(node) {
			found[node] = member{why: why}
		}
	}
	if c.method == actionMethod {
		e.checkUnambiguous(c, found)
	}
	if len(found) == 0 && required {
		e.missing = append(e.missing, c)
	}
	return found
}

func (e *evaluator) searchSupplied(c criterion) set {
	found := set{}
	method := e.request.Methods[c.method]
	if method == nil {
		e.messages.Add(diag.Errorf(c.pos, "'%s' needs an earlier run to compare with", c).
			WithHint("pass --state with the folder that holds that run's artifacts"))
		return found
	}
	matches, err := method(c.value)
	if err != nil {
		e.messages.Add(err)
		return found
	}
	usual := "matches " + c.String()
	for _, node := range e.graph.Nodes {
		if matched, why := matches(node); matched {
			found[node] = member{why: cmp.Or(why, usual)}
		}
	}
	return found
}

func (e *evaluator) predicate(c criterion) (predicate, error) {
	switch c.method {
	case "fqn":
		return matchFQN(c.value), nil
	case actionMethod:
		return matchAction(c.value), nil
	case "path":
		return e.matchPath(c.value), nil
	case "file":
		return matchFile(c.value), nil
	case "config":
		return matchSetting(c.setting, c.value), nil
	case "tag":
		matches := compileGlob(c.value)
		return func(node *graph.Node) bool { return slices.ContainsFunc(node.Tags, matches) }, nil
	case "package":
		if c.value == "this" {
			c.value = e.request.Root
		}
		return matchField(c.value, func(node *graph.Node) string { return node.Package }), nil
	case "group":
		return matchField(c.value, groupOf), nil
	case "test_name":
		return matchField(c.value, testName), nil
	case "access":
		return matchClass(c, accessOf, "private", "protected", "public")
	case "version":
		return matchClass(c, versionClass, "latest", "prerelease", "old", "none")
	case "resource_type":
		return matchClass(c, func(node *graph.Node) string { return string(node.Kind) },
			"model", "seed", "snapshot", "source", "test", "unit_test", "analysis", "operation", "exposure",
			"metric", "semantic_model", "saved_query", "function", "group", "macro", "doc")
	case "test_type":
		return matchTestType(c)
	default:
		return matchQualified(c)
	}
}

func matchField(pattern string, field func(*graph.Node) string) predicate {
	matches := compileGlob(pattern)
	return func(node *graph.Node) bool {
		text := field(node)
		return text != "" && matches(text)
	}
}

func matchClass(c criterion, classOf func(*graph.Node) string, classes ...string) (predicate, error) {
	if !slices.Contains(classes, c.value) {
		return nil, diag.Errorf(c.pos, "unknown %s '%s'", strings.ReplaceAll(c.method, "_", " "), c.value).
			WithHint("use one of %s", strings.Join(classes, ", ")).WithSuggestion(c.value, classes)
	}
	return func(node *graph.Node) bool { return classOf(node) == c.value }, nil
}

// matchQualified matches [package.]name of the kind that the method names, and
// [[package.]source.]table, where a single name is the source's.
func matchQualified(c criterion) (predicate, error) {
	kind := graph.Kind(c.method)
	parts := strings.Split(c.value, ".")
	most, form := 2, "NAME or PACKAGE.NAME"
	if kind == graph.Source {
		most, form = 3, "SOURCE, SOURCE.TABLE or PACKAGE.SOURCE.TABLE"
		if len(parts) == 1 {
			parts = append(parts, "*")
		}
	}
	if len(parts) > most {
		return nil, diag.Errorf(c.pos, "'%s' has too many dots", c).WithHint("after %s: write %s", c.method, form)
	}
	if len(parts) < most {
		parts = slices.Insert(parts, 0, "*")
	}
	inPackage, inSource, named := compileGlob(parts[0]), compileGlob(parts[1]), compileGlob(parts[most-1])
	return func(node *graph.Node) bool {
		return node.Kind == kind && inPackage(node.Package) && (kind != graph.Source || inSource(node.SourceName)) &&
			(named(node.Name) || named(versionedName(node, "_v")))
	}, nil
}

// groupOf leaves out the group that a test only inherits from its model.
func groupOf(node *graph.Node) string {
	switch node.Kind {
	case graph.Test:
		group, _ := value.AsString(node.Settings.At("group"))
		return group
	case graph.Source, graph.Exposure, graph.SemanticModel, graph.SavedQuery, graph.UnitTest:
		return ""
	default:
		return node.Group
	}
}

func accessOf(node *graph.Node) string {
	if node.Kind != graph.Model {
		return ""
	}
	return cmp.Or(node.Access, "protected")
}

func testName(node *graph.Node) string {
	switch {
	case node.Kind == graph.UnitTest:
		return node.Name
	case node.Check != nil:
		return lastWord(node.Check.Generic)
	default:
		return ""
	}
}

func matchTestType(c criterion) (predicate, error) {
	switch c.value {
	case "data":
		return func(node *graph.Node) bool { return node.Kind == graph.Test }, nil
	case "schema":
		c.value = "generic"
	}
	return matchClass(c, testType, "generic", "singular", "unit", "data")
}

func testType(node *graph.Node) string {
	switch {
	case node.Kind == graph.UnitTest:
		return "unit"
	case node.Kind != graph.Test:
		return ""
	case testName(node) != "":
		return "generic"
	default:
		return "singular"
	}
}

func versionClass(node *graph.Node) string {
	switch {
	case node.Kind != graph.Model:
		return ""
	case node.Version == nil:
		return "none"
	}
	own, latest := value.Str(node.Version), value.Str(node.Latest)
	order := strings.Compare(own, latest)
	if a, err := strconv.ParseFloat(own, 64); err == nil {
		if b, err := strconv.ParseFloat(latest, 64); err == nil {
			order = cmp.Compare(a, b)
		}
	}
	return [...]string{"old", "latest", "prerelease"}[order+1]
}
