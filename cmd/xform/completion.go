package main

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/kballard/go-shellquote"

	"xform/compiler/diag"
	"xform/templates"
)

// completeWord starts the command line with which the shells' scripts ask for candidates.
const completeWord = "__complete"

func shells() []string { return []string{"bash", "zsh", "fish"} }

func completionCommand() command {
	return command{
		name: "completion", summary: "print the script that completes commands, flags and model names in bash, zsh or fish",
		argument: "SHELL", example: `eval "$(xform completion bash)"`,
		run: func(s *session) error {
			script, err := fs.ReadFile(templates.Completions(), "xform."+s.argument)
			if err != nil {
				return diag.Errorf(diag.Pos{}, "there is no completion for '%s'", s.argument).WithHint("choose one of %s", strings.Join(shells(), ", "))
			}
			s.report.Print(strings.TrimSpace(string(script)))
			return nil
		},
	}
}

// printCompletions prints, for a command line that ends at the cursor, what its last word may become.
func printCompletions(ctx context.Context, line string) {
	// The mark ends the last word, which may be empty or have its quote still open.
	const mark = "\x00"
	for _, quote := range []string{"", `"`, "'"} {
		if typed, err := shellquote.Split(line + mark + quote); err == nil && len(typed) > 1 {
			last := len(typed) - 1
			found := complete(ctx, typed[1:last], strings.TrimSuffix(typed[last], mark))
			for _, candidate := range slices.Compact(slices.Sorted(slices.Values(found))) {
				fmt.Fprintln(os.Stdout, candidate)
			}
			return
		}
	}
}

// complete returns what word may become, after the words before it.
func complete(ctx context.Context, before []string, word string) []string {
	all := commands()
	c, rest, _ := findCommand(all, before)
	flags := commonFlags()
	if c != nil {
		flags = c.allFlags()
	} else {
		rest = before
	}
	// open is the flag that the word would be a value of.
	var open *flag
	var positional []string
	names := projectNames{ctx: ctx, given: map[string]string{}}
	for _, earlier := range rest {
		switch name, attached, hasValue := strings.Cut(strings.TrimLeft(earlier, "-"), "="); {
		case isFlag(earlier):
			if open, _ = findFlag(flags, name); open != nil && (open.kind == boolean || hasValue && open.kind != list) {
				names.given[open.name], open = attached, nil
			}
		case open == nil:
			positional = append(positional, earlier)
		case open.kind != list:
			names.given[open.name], open = earlier, nil
		}
	}
	if name, attached, hasValue := strings.Cut(word, "="); hasValue && isFlag(word) {
		f, _ := findFlag(flags, strings.TrimLeft(name, "-"))
		return completeValue(f, names, name+"=", attached)
	}
	var candidates []string
	switch {
	case strings.HasPrefix(word, "-"):
		candidates = []string{"--help"}
		for _, f := range flags {
			if f.usage != "" && f.standard == true {
				candidates = append(candidates, "--no-"+f.name)
			} else if f.usage != "" {
				candidates = append(candidates, "--"+f.name)
			}
		}
	case open != nil:
		return completeValue(open, names, "", word)
	case c == nil:
		for _, c := range all {
			if own := strings.Fields(c.name); len(own) > len(positional) && slices.Equal(own[:len(positional)], positional) {
				candidates = append(candidates, own[len(positional)])
			}
		}
	case len(positional) > 0:
	case c.argument == "SHELL":
		candidates = shells()
	case c.argument == "[list]":
		candidates = []string{"list"}
	case strings.Contains(c.argument, "MODEL"):
		candidates, _ = names.nodes()
	}
	return matching(candidates, "", word)
}

// completeValue returns the values of a flag that begin with word, each after lead.
func completeValue(f *flag, names projectNames, lead, word string) []string {
	var candidates []string
	switch {
	case f == nil:
	case f.choices != nil:
		candidates = f.choices
	case slices.Contains([]string{"target", "defer-to", "from"}, f.name):
		candidates = names.targets()
	case strings.HasSuffix(f.name, "resource-type"):
		for _, kind := range allKinds() {
			candidates = append(candidates, string(kind))
		}
	case f.name == "tags":
		_, candidates = names.nodes()
	case f.name == "actions":
		candidates, _ = names.nodes()
	case slices.Contains([]string{"select", "models", "exclude"}, f.name):
		start := strings.LastIndexAny(word, ",+@") + 1
		lead, word = lead+word[:start], word[start:]
		nodes, tags := names.nodes()
		candidates = append(nodes, "state:modified")
		for _, tag := range tags {
			candidates = append(candidates, "tag:"+tag)
		}
	}
	return matching(candidates, lead, word)
}

// matching keeps the candidates that begin with word. It leaves out those that a shell would not
// take as plain text, since they come from the project's files.
func matching(candidates []string, lead, word string) (found []string) {
	special := func(r rune) bool {
		return !unicode.In(r, unicode.L, unicode.M, unicode.N) && !strings.ContainsRune("_-.:", r)
	}
	for _, candidate := range candidates {
		if strings.HasPrefix(candidate, word) && !strings.ContainsFunc(candidate, special) {
			found = append(found, lead+candidate)
		}
	}
	return found
}
