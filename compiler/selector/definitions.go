package selector

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/value"
	"xform/compiler/yamldoc"
)

// definitions is selectors.yml. A selector is parsed when it is first used.
type definitions struct {
	bodies    map[string]*yamldoc.Node
	byDefault string
	parsed    map[string]*expression // nil while it is being parsed
	mode      indirect
	messages  *diag.List
}

func readDefinitions(file *yamldoc.Node, mode indirect, messages *diag.List) *definitions {
	d := &definitions{bodies: map[string]*yamldoc.Node{}, parsed: map[string]*expression{}, mode: mode, messages: messages}
	if file.IsNull() {
		return d
	}
	list := file.Get("selectors")
	if list == nil || !list.IsNull() && list.Kind != yamldoc.List {
		d.fail(file.Pos(), "selectors.yml needs a list under `selectors:`", "give each item a name and a definition")
		return d
	}
	for _, item := range list.Items {
		name, body := item.Get("name").Text(), item.Get("definition")
		if name == "" || body.IsNull() {
			d.fail(item.Pos(), "a selector needs a name and a definition", "for example: {name: nightly, definition: 'tag:nightly'}")
			continue
		}
		d.bodies[name] = body
		if !d.flag(item.Get("default")) {
			continue
		}
		if d.byDefault != "" {
			d.fail(item.Get("default").Pos(), "both "+d.byDefault+" and "+name+" are the default selector", "keep `default: true` on one of them")
		}
		d.byDefault = name
	}
	return d
}

// fail records an error and returns an expression to carry on with.
func (d *definitions) fail(pos diag.Pos, text, hint string) *expression {
	d.messages.Add(diag.Errorf(pos, "%s", text).WithHint("%s", hint))
	return &expression{operator: union}
}

// flag reads a boolean, which a template may have given as text.
func (d *definitions) flag(node *yamldoc.Node) bool {
	switch strings.ToLower(strings.TrimSpace(node.Text())) {
	case "false", "none":
		return false
	default:
		return node != nil && value.Truthy(node.Value())
	}
}

// expression returns the selector of that name, which is asked for at pos.
func (d *definitions) expression(name string, pos diag.Pos) *expression {
	body, defined := d.bodies[name]
	if !defined {
		names := slices.Sorted(maps.Keys(d.bodies))
		message := diag.Errorf(pos, "the project has no selector named '%s'", name).WithHint("define it in selectors.yml")
		if len(names) > 0 {
			message = message.WithHint("selectors.yml defines %s", strings.Join(names, ", ")).WithSuggestion(name, names)
		}
		d.messages.Add(message)
		return &expression{operator: union}
	}
	parsed, started := d.parsed[name]
	if started && parsed == nil {
		return d.fail(pos, "the selector "+name+" is defined in terms of itself", "remove one of the references")
	}
	if !started {
		d.parsed[name] = nil
		parsed = d.parse(body)
		d.parsed[name] = parsed
	}
	return &expression{operator: reference, operands: []*expression{parsed}}
}

func (d *definitions) parse(node *yamldoc.Node) *expression {
	switch fields := node.Fields(); {
	case node.Kind == yamldoc.Scalar && !node.IsNull():
		return d.parseText(node)
	case node.Get("union") != nil:
		return d.parseOperation(node, "union", union)
	case node.Get("intersection") != nil:
		return d.parseOperation(node, "intersection", intersection)
	case len(fields) == 1 && fields[0].Key != "exclude":
		return d.parseMethod(nil, fields[0].Key, fields[0].Value)
	case node.Get("method") != nil && node.Get("value") != nil:
		return d.excluding(d.parseMethod(node, node.Get("method").Text(), node.Get("value")), node.Get("exclude"))
	default:
		return d.fail(node.Pos(), "this is not a selector's definition", "write text such as 'tag:nightly', or `method:` with `value:`, or `union:`, or `intersection:`")
	}
}

func (d *definitions) parseText(node *yamldoc.Node) *expression {
	c, err := parseCriterion(node.Text(), node.Pos())
	d.messages.Add(err)
	return &expression{criterion: c, mode: d.mode}
}

func (d *definitions) items(list *yamldoc.Node, key string) []*yamldoc.Node {
	if list.Kind != yamldoc.List {
		d.fail(list.Pos(), "`"+key+":` takes a list", "start each item with a dash")
	}
	return list.Items
}

func (d *definitions) parseOperation(node *yamldoc.Node, key string, operator operator) *expression {
	for _, field := range node.Fields() {
		if field.Key != key {
			d.fail(field.Pos(), "`"+field.Key+":` cannot stand beside `"+key+":`", "make it an item of the list")
		}
	}
	x := &expression{operator: operator}
	var exclusions *yamldoc.Node
	for _, item := range d.items(node.Get(key), key) {
		switch {
		case item.Get("exclude") == nil || len(item.Fields()) > 1:
			x.operands = append(x.operands, d.parse(item))
		case exclusions != nil:
			d.fail(item.Pos(), "a `"+key+":` takes one `exclude:`", "put all that is excluded in one list")
		default:
			exclusions = item.Get("exclude")
		}
	}
	return d.excluding(x, exclusions)
}

func (d *definitions) excluding(x *expression, exclusions *yamldoc.Node) *expression {
	if exclusions == nil {
		return x
	}
	excluded := &expression{operator: union}
	for _, item := range d.items(exclusions, "exclude") {
		excluded.operands = append(excluded.operands, d.parse(item))
	}
	return without(x, excluded)
}

// parseMethod reads a method and its value. The options beside them may be nil.
func (d *definitions) parseMethod(options *yamldoc.Node, method string, text *yamldoc.Node) *expression {
	if text.Kind != yamldoc.Scalar {
		return d.fail(text.Pos(), "a method takes one value", "put several under `union:`")
	}
	known := []string{"method", "value", "exclude", "description"}
	if method != "selector" {
		known = append(known, "parents", "parents_depth", "children", "children_depth", "childrens_parents", "indirect_selection")
	}
	for _, field := range options.Fields() {
		if !slices.Contains(known, field.Key) {
			d.messages.Add(diag.Warnf(field.Pos(), "`%s:` has no effect on the method %s", field.Key, method).WithSuggestion(field.Key, known))
		}
	}
	if method == "selector" {
		return d.expression(text.Text(), text.Pos())
	}
	x := &expression{mode: d.mode}
	var err error
	if mode := options.Get("indirect_selection"); !mode.IsNull() {
		x.mode, err = parseIndirect(mode.Text(), mode.Pos())
		d.messages.Add(err)
	}
	c := criterion{
		pos:              text.Pos(),
		parents:          d.depth(options, "parents"),
		children:         d.depth(options, "children"),
		childrensParents: d.flag(options.Get("childrens_parents")),
	}
	x.criterion, err = c.complete(method, text.Text(), c.children > 0)
	d.messages.Add(err)
	return x
}

// depth reads `parents:` or `children:` with its depth. As in dbt, the number 0 sets no limit.
func (d *definitions) depth(options *yamldoc.Node, direction string) int {
	if !d.flag(options.Get(direction)) {
		return 0
	}
	limit := options.Get(direction + "_depth")
	if !d.flag(limit) {
		return unlimited
	}
	depth, err := strconv.Atoi(limit.Text())
	if err != nil || depth < 0 {
		d.fail(limit.Pos(), "`"+direction+"_depth:` takes a whole number", "leave it out to set no limit")
	}
	return depth
}
