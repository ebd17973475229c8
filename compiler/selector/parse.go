package selector

import (
	"math"
	"strconv"
	"strings"

	"xform/compiler/diag"
)

// indirect says which tests a selected node brings with it.
type indirect string

const (
	eager     indirect = "eager"     // those with any parent selected
	cautious  indirect = "cautious"  // those with every parent selected
	buildable indirect = "buildable" // those with every parent selected or upstream
	noTests   indirect = "empty"
	ownTests  indirect = "own" // those declared on it, as in Dataform
)

type operator int

const (
	match operator = iota
	everything
	union
	intersection
	difference // the first operand without the second
	reference  // to a named selector, its one operand
	widening   // by --include-deps and --include-dependents
)

// expression is a criterion, or an operation on other expressions.
type expression struct {
	operator  operator
	operands  []*expression
	criterion criterion
	mode      indirect
}

// unlimited is the depth of a "+" without a number.
const unlimited = math.MaxInt

// criterion is a method, its value, and how far to walk from what it matches.
type criterion struct {
	method  string
	setting []string // the keys after "config."
	value   string
	// bare is true if the method was not written.
	bare bool

	parents, children int  // depths
	childrensParents  bool // @
	pos               diag.Pos
}

// String returns the criterion without its graph operators.
func (c criterion) String() string {
	if c.bare {
		return c.value
	}
	return strings.Join(append([]string{c.method}, c.setting...), ".") + ":" + c.value
}

func without(included, excluded *expression) *expression {
	return &expression{operator: difference, operands: []*expression{included, excluded}}
}

func parseIndirect(text string, pos diag.Pos) (indirect, error) {
	switch mode := indirect(strings.ToLower(text)); mode {
	case "":
		return eager, nil
	case eager, cautious, buildable, noTests:
		return mode, nil
	default:
		return eager, diag.Errorf(pos, "unknown indirect selection '%s'", text).WithHint("use eager, cautious, buildable or empty")
	}
}

// parseFlag reads the values of --select or --exclude: spaces unite and commas intersect.
func parseFlag(values []string, mode indirect, messages *diag.List) *expression {
	all := &expression{operator: union, mode: mode}
	for _, text := range values {
		for word := range strings.FieldsSeq(text) {
			common := &expression{operator: intersection, mode: mode}
			for part := range strings.SplitSeq(word, ",") {
				if part == "" {
					messages.Add(diag.Errorf(diag.Pos{}, "the selector '%s' has nothing on one side of a comma", word).
						WithHint("a,b selects what is in both; to select either, separate them with a space alone"))
					continue
				}
				c, err := parseCriterion(part, diag.Pos{})
				messages.Add(err)
				common.operands = append(common.operands, &expression{criterion: c, mode: mode})
			}
			all.operands = append(all.operands, common)
		}
	}
	return all
}

// parseCriterion reads [@][[n]+][method:]value[+[n]].
func parseCriterion(text string, pos diag.Pos) (criterion, error) {
	const digits = "0123456789"
	c := criterion{pos: pos}
	text, c.childrensParents = strings.CutPrefix(text, "@")
	if rest := strings.TrimLeft(text, digits); strings.HasPrefix(rest, "+") {
		c.parents, text = parseDepth(text[:len(text)-len(rest)]), rest[1:]
	}
	walksDown := false
	if rest := strings.TrimRight(text, digits); strings.HasSuffix(rest, "+") {
		c.children, text, walksDown = parseDepth(text[len(rest):]), rest[:len(rest)-1], true
	}
	method, rest, found := strings.Cut(text, ":")
	if !found || !isMethodName(method) {
		method, rest = "", text
	}
	return c.complete(method, rest, walksDown)
}

// parseDepth reads digits. None, or more than an int holds, set no limit.
func parseDepth(digits string) int {
	depth, err := strconv.Atoi(digits)
	if err != nil {
		return unlimited
	}
	return depth
}

func isMethodName(text string) bool {
	// One letter is a Windows drive.
	return len(text) > 1 && !strings.ContainsFunc(text, func(r rune) bool {
		return r != '_' && r != '.' && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
	})
}

// complete sets the method, which may be empty, and the value, and checks the whole.
func (c criterion) complete(method, value string, walksDown bool) (criterion, error) {
	c.value, c.bare = value, method == ""
	if c.bare {
		method = defaultMethod(value)
	}
	names := strings.Split(method, ".")
	c.method, c.setting = names[0], names[1:]
	switch {
	case !isMethod(c.method):
		return c, diag.Errorf(c.pos, "unknown selector method '%s' in '%s'", c.method, c).
			WithHint("the methods are %s", strings.Join(methodNames(), ", ")).WithSuggestion(c.method, methodNames())
	case value == "":
		return c, diag.Errorf(c.pos, "the selector '%s' names nothing", c).WithHint("write a name, as in +orders or tag:nightly")
	case c.childrensParents && walksDown:
		return c, diag.Errorf(c.pos, "'%s' has both @ before it and + after it", c).WithHint("@ includes what is downstream; remove the +")
	case c.method == "config" && len(c.setting) == 0:
		return c, diag.Errorf(c.pos, "'%s' names no setting", c).WithHint("write it as in config.materialized:table")
	}
	return c, nil
}

func defaultMethod(value string) string {
	if strings.ContainsAny(value, `/\`) {
		return "path"
	}
	for _, extension := range [...]string{".sql", ".sqlx", ".py", ".csv"} {
		if strings.HasSuffix(strings.ToLower(value), extension) {
			return "file"
		}
	}
	return "fqn"
}
