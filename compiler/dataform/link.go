package dataform

import (
	"cmp"
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/sqlscan"
	"xform/compiler/value"
)

// index names every action, so that queries can refer to those defined after them.
func (e *evaluator) index() {
	e.byName, e.bySpelling = make(map[string][]*action, len(e.actions)), make(map[string]*action, len(e.actions))
	e.actions = slices.DeleteFunc(e.actions, func(a *action) bool { return !e.register(a) })

	// An ID holds no more of the name than tells its action apart.
	ids, counts := make([][3]string, len(e.actions)), make(map[string]int, 2*len(e.actions))
	for i, a := range e.actions {
		t, prefix := e.neutralTarget(a), string(a.kind.resource())+"."+e.project.Root.Name+"."
		ids[i] = [3]string{prefix + t.name, prefix + t.schema + "." + t.name, prefix + a.declared.String()}
		counts[ids[i][0]]++
		counts[ids[i][1]]++
	}
	e.session.byID = make(map[string]*action, len(e.actions))
	for i, a := range e.actions {
		a.id = ids[i][2]
		if at := slices.IndexFunc(ids[i][:2], func(id string) bool { return counts[id] == 1 }); at >= 0 {
			a.id = ids[i][at]
		}
		e.session.byID[a.id] = a
	}
}

// neutralTarget returns an action's name as it is under every target.
func (f *Frontend) neutralTarget(a *action) target {
	t := f.variants.neutral.declared(a)
	if a.builtin != nil {
		parent := f.variants.neutral.declared(a.builtin.parent)
		t.name = parent.schema + "_" + parent.name + a.builtin.ending
	}
	return t
}

func (e *evaluator) register(a *action) bool {
	a.declared = e.naming.declared(a)
	a.final = e.naming.final(a)
	a.spelling = spell(a.final.String())
	if a.builtin != nil {
		parent := a.builtin.parent
		a.config.Update(value.NewDict("tags", value.Strings(distinct(parent.texts("tags"))), "disabled", parent.flag("disabled"), "filename", parent.fileName()))
	}
	if a.kind == assertion && e.rest.At("disableAssertions") == true {
		a.config.Set("disabled", true)
	}
	if a.declared.name == "" {
		e.errs.Add(diag.Errorf(a.pos, "this action has no name").WithHint("give it one: publish(\"name\"), declare({name: \"name\"})"))
		return false
	}
	for _, key := range []string{"name", "schema", "database"} {
		if part := a.text(key); a.builtin == nil && (strings.Contains(part, "`") || a.kind&runnable != 0 && strings.Contains(part, ".")) {
			e.configError(a, key, "the %s '%s' holds a dot or a backtick", key, part).WithHint("set name, schema and database one by one")
		}
	}
	if a.kind == unitTest {
		a.spelling = "test " + a.declared.name
	}
	if first := e.bySpelling[a.spelling]; first != nil {
		if a.builtin == nil || first.builtin == nil || first.builtin.parent == a.builtin.parent {
			e.errs.Add(diag.Errorf(a.pos, "two actions are named %s", a.final).WithNote(first.pos, "the other is").WithHint("rename or remove one of them"))
		} else if first.builtin.parent.declared != a.builtin.parent.declared {
			e.errs.Add(diag.Errorf(a.pos, "the assertions of two tables are both named %s", a.final).WithNote(first.pos, "the other is").WithHint("rename one of the tables"))
		}
		return false
	}
	e.bySpelling[a.spelling] = a
	if a.kind != unitTest {
		e.byName[a.declared.name] = append(e.byName[a.declared.name], a)
	}
	return true
}

// link checks each evaluated action and finds its parents.
func (e *evaluator) link() {
	assertionsOf := map[*action][]*action{}
	for _, a := range e.actions {
		e.watch.step.Store(new(a.pos))
		e.check(a)
		if a.kind == unitTest {
			e.linkTest(a)
			continue
		}
		for i := range a.requests {
			request := &a.requests[i]
			if request.on == nil {
				request.on = e.lookupAt(request.target, func() diag.Pos { return a.keyPos("dependencies") })
			}
			if a.kind == assertion {
				assertionsOf[request.on] = append(assertionsOf[request.on], a)
			}
		}
	}
	for _, a := range e.actions {
		if e.watch.step.Store(new(a.pos)); a.kind != unitTest {
			e.findParents(a, assertionsOf)
		}
	}
}

func (e *evaluator) lookupAt(t target, pos func() diag.Pos) *action {
	found, problem := e.lookup(t)
	if problem != nil {
		e.errs.Add(diag.Wrap(pos(), problem))
	}
	return found
}

func (e *evaluator) findParents(a *action, assertionsOf map[*action][]*action) {
	chosen := map[*action]bool{}
	for _, request := range a.requests {
		if with := request.withAssertions; with != nil && request.on != nil {
			if earlier, twice := chosen[request.on]; twice && earlier != *with {
				e.configError(a, "includeDependentAssertions", "includeDependentAssertions is both true and false for '%s'", request.name).WithHint("keep one of the two")
			}
			chosen[request.on] = *with
		}
	}
	for _, request := range a.requests {
		if request.on == nil {
			continue
		}
		a.parents = append(a.parents, request.on)
		if with, given := chosen[request.on]; with || !given && a.kind != assertion && a.flag("dependOnDependencyAssertions") {
			a.parents = append(a.parents, assertionsOf[request.on]...)
			for _, test := range e.foreign.testsOf[request.on.id] {
				a.parents = append(a.parents, e.standIn(test))
			}
		}
	}
	a.parents = distinct(a.parents)
}

func (e *evaluator) linkTest(a *action) {
	if len(a.requests) == 0 {
		e.errs.Add(diag.Errorf(a.pos, "the test '%s' names no dataset", a.declared.name).WithHint(`name the table or view that it tests: dataset: "name"`))
		return
	}
	named := a.requests[0].target
	subject, _ := e.lookup(target{named.database, cmp.Or(named.schema, e.defaultSchema), named.name})
	if subject == nil {
		subject = e.lookupAt(named, func() diag.Pos { return a.keyPos("dataset") })
	}
	if subject == nil || subject.failed {
		return
	}
	if subject.kind&(view|table|ephemeral) == 0 {
		e.configError(a, "dataset", "'%s' cannot have a unit test", named).WithHint("tests take Dataform's tables and views, but not incremental ones")
		return
	}
	a.subject, a.parents = subject, []*action{subject}
	read, given := map[*action]bool{}, map[*action]bool{subject: true}
	mentions := e.mentions(joinStatements(subject.full.query).Body)
	for _, m := range mentions {
		read[m.action] = true
	}
	for i, in := range slices.Backward(a.inputs) {
		found, problem := e.lookup(in.target)
		if problem != nil {
			problem.Pos, problem.Warning = in.pos, true
			e.errs.Add(problem)
		}
		if read[found] && !given[found] {
			a.inputs[i].of, given[found] = found, true
		}
	}
	for _, m := range mentions {
		if !given[m.action] {
			e.errs.Add(diag.Errorf(a.pos, "the test has no input for '%s', which %s reads", m.action.declared.name, named).
				WithHint(`add one: input "%s" { select ... }`, m.action.declared.name))
		}
	}
}

// check reports the settings and the SQL that do not suit an action's type.
func (e *evaluator) check(a *action) {
	for name, v := range a.config.All() {
		// A setting that is off or empty asks for nothing.
		if key, known := findConfigKey(name.(string)); known && value.Truthy(v) && a.kind&key.kinds == 0 {
			// Dataform 2, which dataform.json belongs to, let any table have any table's keys.
			message := a.wrongKind(key.name, key.kinds)
			message.Warning = e.variants.legacy && a.kind&datasets != 0 && key.kinds&datasets != 0
			e.errs.Add(message)
		}
	}
	misplaced := func(parts []contextable, what string, kinds kind) {
		if len(parts) > 0 && parts[0].pos.Known() && a.kind&kinds == 0 {
			e.errs.Add(diag.Errorf(parts[0].pos, "an action of type %s cannot have %s", a.kind, what).WithHint("that needs one of these types: %s", kinds))
		}
	}
	misplaced(a.recipe.pre, "pre_operations", stored)
	misplaced(a.recipe.post, "post_operations", stored)
	misplaced([]contextable{a.recipe.where}, "incremental_where", incremental)
	misplaced(a.recipe.inputs, "inputs", unitTest)
	if a.kind == operations && len(a.columns) > 0 && !a.flag("hasOutput") {
		e.configError(a, "columns", "an operation without output has no columns").WithHint("set hasOutput: true")
	}
	if a.kind == incremental {
		e.checkIncremental(a)
	}
	if a.kind&(operations|declaration) != 0 || a.failed || a.builtin != nil {
		return
	}
	if len(a.full.query) > 1 && a.recipe.query.sqlx == nil {
		e.errs.Add(diag.Errorf(a.recipe.query.pos, "a query must be one string, not a list"))
	}
	for _, query := range slices.Concat(a.full.query, a.next.query) {
		if body := strings.TrimRight(query.Body, " \t\r\n"); strings.HasSuffix(body, ";") && len(sqlscan.TrimSemicolons(query).Body) < len(body) {
			pos, _ := query.Locate(len(body) - 1)
			e.errs.Add(diag.Errorf(pos, "a query cannot end in a semicolon").WithHint("remove it"))
		}
	}
	if scanner := sqlscan.NewScanner(joinStatements(a.full.query).Body); scanner.Next().Kind == sqlscan.End && !a.flag("disabled") {
		message := diag.Errorf(a.pos, "'%s' has no query", a.declared.name).WithHint("write a select, or disable it")
		// Dataform compiles such a table, and fails only if it is run.
		message.Warning = a.kind != unitTest
		e.errs.Add(message)
	}
}

func (k kind) resource() graph.Kind {
	switch k {
	case assertion:
		return graph.Test
	case declaration:
		return graph.Source
	case unitTest:
		return graph.UnitTest
	}
	return graph.Model
}
