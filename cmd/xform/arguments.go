package main

import (
	"slices"
	"strings"

	"xform/compiler/diag"
)

func (c command) words() (group, name string) {
	if group, name, ok := strings.Cut(c.name, " "); ok {
		return group, name
	}
	return "", c.name
}

func (c command) allFlags() []flag { return slices.Concat(c.flags, commonFlags()) }

// arrange rewrites a command line of dbt's form for the parser: flags may stand on either side
// of the command and its argument, take several values, and be negated with "no-".
func arrange(all []command, arguments []string) ([]string, error) {
	c, rest, err := findCommand(all, arguments[1:])
	if c == nil {
		if len(arguments) == 2 && arguments[1] == "-V" {
			arguments = []string{arguments[0], "--version"}
		}
		return arguments, err
	}
	flags := c.allFlags()
	arranged := append([]string{arguments[0]}, strings.Fields(c.name)...)
	var positional []string
	for i := 0; i < len(rest); i++ {
		if !isFlag(rest[i]) {
			positional = append(positional, rest[i])
			continue
		}
		name, attached, hasValue := strings.Cut(strings.TrimLeft(rest[i], "-"), "=")
		f, negated := findFlag(flags, name)
		switch {
		case name == "help" || name == "h":
			return append(arranged, "--help"), nil
		case f == nil:
			return nil, unknownFlag(c, name)
		case f.kind == boolean && negated:
			arranged = append(arranged, "--"+f.name+"=false")
		case hasValue:
			arranged = append(arranged, "--"+f.name+"="+attached)
		case f.kind == boolean:
			arranged = append(arranged, "--"+f.name)
		case i+1 == len(rest) || f.kind == list && isFlag(rest[i+1]):
			return nil, diag.Errorf(diag.Pos{}, "%s needs a value", rest[i])
		default:
			i++
			arranged = append(arranged, "--"+f.name+"="+rest[i])
		}
		for f.kind == list && i+1 < len(rest) && !isFlag(rest[i+1]) {
			i++
			arranged = append(arranged, "--"+f.name+"="+rest[i])
		}
	}
	return append(arranged, positional...), checkPositional(c, positional)
}

func isFlag(argument string) bool { return len(argument) > 1 && argument[0] == '-' }

func findFlag(flags []flag, name string) (f *flag, negated bool) {
	for i, candidate := range flags {
		if candidate.name == name || slices.Contains(candidate.aliases, name) {
			return &flags[i], false
		}
		if candidate.kind == boolean && "no-"+candidate.name == name {
			return &flags[i], true
		}
	}
	return nil, false
}

// findCommand returns the command and the other arguments, or no command where the parser's
// own help should answer.
func findCommand(all []command, arguments []string) (*command, []string, error) {
	common := commonFlags()
	for i := 0; i < len(arguments); i++ {
		word := arguments[i]
		if isFlag(word) {
			if f, _ := findFlag(common, strings.TrimLeft(word, "-")); f != nil && f.kind != boolean {
				i++
			}
			continue
		}
		var names []string
		for _, c := range all {
			words := strings.Fields(c.name)
			if end := min(i+len(words), len(arguments)); slices.Equal(words, arguments[i:end]) || slices.Contains(c.aliases, word) {
				return &c, slices.Concat(arguments[:i], arguments[end:]), nil
			}
			names = append(names, c.name)
			if words[0] == word && (i+1 == len(arguments) || isFlag(arguments[i+1])) || word == "help" {
				return nil, nil, nil
			}
			if words[0] == word {
				word += " " + arguments[i+1]
			}
		}
		return nil, nil, diag.Errorf(diag.Pos{}, "xform has no command '%s'", word).WithHint("`xform --help` lists them").WithSuggestion(word, names)
	}
	return nil, nil, nil
}

func unknownFlag(c *command, name string) error {
	var names []string
	for _, f := range c.allFlags() {
		names = append(names, "--"+f.name)
	}
	return diag.Errorf(diag.Pos{}, "`xform %s` does not support --%s", c.name, name).
		WithHint("`xform %s --help` lists its flags", c.name).WithSuggestion("--"+name, names)
}

func checkPositional(c *command, positional []string) error {
	allowed := min(len(c.argument), 1)
	if len(positional) > allowed {
		return diag.Errorf(diag.Pos{}, "`xform %s` does not expect '%s'", c.name, positional[allowed]).WithHint("for example: %s", c.example)
	}
	if len(positional) < allowed && c.argument[0] != '[' {
		return diag.Errorf(diag.Pos{}, "`xform %s` needs %s", c.name, c.argument).WithHint("for example: %s", c.example)
	}
	return nil
}
