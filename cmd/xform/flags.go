package main

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"xform/compiler/diag"
	"xform/compiler/value"
	"xform/compiler/yamldoc"
)

type flagKind int

const (
	boolean flagKind = iota
	text
	number
	list    // takes several words
	mapping // YAML
)

// flag is a command-line option. Its value goes into a command's arguments under dbt's name for
// it, where templates, run_results.json and `retry` find it too.
type flag struct {
	name     string
	aliases  []string
	kind     flagKind
	usage    string // empty hides the flag
	key      string // where it differs from the name
	env      bool   // DBT_<KEY> sets it
	choices  []string
	standard any // the default, where it is not the kind's zero
}

func (f flag) argumentKey() string { return cmp.Or(f.key, strings.ReplaceAll(f.name, "-", "_")) }

func (f flag) parser() cli.Flag {
	usage, hidden := f.usage, f.usage == ""
	if f.choices != nil {
		usage += ": " + strings.Join(f.choices, ", ")
	}
	if f.env {
		usage += " [$" + f.variable() + "]"
	}
	// arrange has resolved the aliases, so these are only for the help, which long ones would widen.
	short := slices.DeleteFunc(slices.Clone(f.aliases), func(alias string) bool { return len(alias) > 1 })
	switch f.kind {
	case boolean:
		return &cli.BoolFlag{Name: f.name, Aliases: short, Usage: usage, Hidden: hidden, DisableDefaultText: true}
	case list:
		return listFlag{&cli.StringSliceFlag{Name: f.name, Aliases: short, Usage: usage, Hidden: hidden}}
	}
	return &cli.StringFlag{Name: f.name, Aliases: short, Usage: usage, Hidden: hidden}
}

// listFlag appears once in the help, where the parser's own would appear twice.
type listFlag struct{ *cli.StringSliceFlag }

func (f listFlag) String() string {
	return (&cli.StringFlag{Name: f.Name, Aliases: f.Aliases, Usage: f.Usage}).String()
}

func (f flag) variable() string { return "DBT_" + strings.ToUpper(f.argumentKey()) }

// read returns the flag's value from the command line or the environment, and whether it is set.
func (f flag) read(parsed *cli.Context) (v any, set bool, err error) {
	var given string
	source := "--" + f.name
	variable := f.variable()
	// dbt 1.11 has a second name for each variable, and prefers it.
	if newer := "DBT_ENGINE" + strings.TrimPrefix(variable, "DBT"); os.Getenv(newer) != "" {
		variable = newer
	}
	switch {
	case parsed.IsSet(f.name) && f.kind == list:
		return value.Strings(parsed.StringSlice(f.name)), true, nil
	case parsed.IsSet(f.name):
		given = parsed.String(f.name)
	case f.env && os.Getenv(variable) != "":
		source, given = variable, os.Getenv(variable)
	default:
		return nil, false, nil
	}
	v, err = f.convert(source, given)
	return v, true, err
}

func (f flag) convert(source, given string) (any, error) {
	lower := strings.ToLower(given)
	switch f.kind {
	case boolean:
		yes := slices.Contains([]string{"true", "t", "yes", "y", "on", "1"}, lower)
		if !yes && !slices.Contains([]string{"false", "f", "no", "n", "off", "0"}, lower) {
			return nil, diag.Errorf(diag.Pos{}, "%s must be true or false, not '%s'", source, given)
		}
		return yes, nil
	case list:
		return value.Strings(strings.Fields(given)), nil
	case number, mapping:
		return f.convertYAML(source, given)
	}
	if f.choices == nil {
		return given, nil
	}
	if !slices.Contains(f.choices, lower) {
		return nil, diag.Errorf(diag.Pos{}, "%s must be one of %s, not '%s'", source, strings.Join(f.choices, ", "), given)
	}
	return lower, nil
}

func (f flag) convertYAML(source, given string) (any, error) {
	node, err := yamldoc.Parse(&diag.File{Path: source, Text: given})
	if f.name == "vars" && (err != nil || node != nil && node.Kind == yamldoc.Scalar) && !strings.HasPrefix(given, "{") {
		if pairs := assignments(given); pairs != nil {
			return pairs, nil
		}
	}
	if err != nil {
		return nil, err
	}
	switch v := node.Value().(type) {
	case int:
		if f.kind == number {
			return v, nil
		}
	case *value.Dict:
		if f.kind == mapping {
			return v, nil
		}
	case nil:
		if f.kind == mapping {
			return value.NewDict(), nil
		}
	}
	if f.kind == number {
		return nil, diag.Errorf(diag.Pos{}, "%s must be a whole number, not '%s'", source, given)
	}
	return nil, diag.Errorf(diag.Pos{}, "%s must be a YAML mapping", source).WithHint("write %s '{key: value}', with a space after the colon", source)
}

// assignments reads Dataform's spelling of variables, a=1,b=2, or returns nil.
func assignments(given string) *value.Dict {
	pairs := value.NewDict()
	for pair := range strings.SplitSeq(given, ",") {
		name, assigned, ok := strings.Cut(pair, "=")
		if !ok {
			return nil
		}
		pairs.Set(strings.TrimSpace(name), assigned)
	}
	return pairs
}

func (f flag) defaultValue() any {
	switch {
	case f.standard != nil:
		return f.standard
	case f.kind == boolean:
		return false
	case f.kind == list:
		return value.NewList()
	case f.kind == mapping:
		return value.NewDict()
	}
	return nil
}

// arguments holds a command's flags by dbt's names for them.
type arguments struct{ *value.Dict }

func (a arguments) on(key string) bool { return value.Truthy(a.At(key)) }

func (a arguments) text(key string) string {
	text, _ := a.At(key).(string)
	return text
}

func (a arguments) number(key string) int {
	number, _ := a.At(key).(int)
	return number
}

func (a arguments) dict(key string) *value.Dict {
	dict, _ := a.At(key).(*value.Dict)
	return dict
}

func (a arguments) list(key string) []string { return words(a.At(key)) }

// words reads a list of strings, or one string.
func words(v any) (all []string) {
	if one, ok := v.(string); ok {
		return []string{one}
	}
	items, _ := value.AsSlice(v)
	for _, item := range items {
		all = append(all, value.Str(item))
	}
	return all
}
