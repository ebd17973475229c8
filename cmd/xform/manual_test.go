package main

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"
	"github.com/rogpeppe/go-internal/txtar"
	"github.com/urfave/cli/v2"
)

const repository = "../.."

// manual returns the text of each page, by its path in the repository.
func manual(t *testing.T) map[string]string {
	docs, _ := filepath.Glob(repository + "/docs/*.md")
	pages := map[string]string{}
	for _, path := range append(docs, repository+"/README.md", repository+"/sample_project/README.md", repository+"/templates/scaffold/README.md") {
		pages[strings.TrimPrefix(path, repository+"/")] = checkout{t, "."}.read(path)
	}
	return pages
}

var fence = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$")

// blocks returns a page's code blocks in some languages.
func blocks(page string, languages ...string) (found []string) {
	for _, block := range fence.FindAllStringSubmatch(page, -1) {
		if slices.Contains(languages, block[1]) {
			found = append(found, block[2])
		}
	}
	return found
}

// commandLines returns the lines of a page's blocks that start with xform, or with a prompt and xform.
func commandLines(page string) (lines []string) {
	for _, block := range fence.FindAllStringSubmatch(page, -1) {
		for line := range strings.Lines(strings.ReplaceAll(block[2], "\\\n", "")) {
			line, prompted := strings.CutPrefix(strings.TrimSpace(line), "$ ")
			if strings.HasPrefix(line, "xform ") && (prompted || block[1] == "sh") {
				lines = append(lines, line)
			}
		}
	}
	return lines
}

// parse takes a command line as far as xform does before it looks for a project.
func parse(line string) error {
	line = regexp.MustCompile(`\s+(#|\||>|&&).*`).ReplaceAllString(line, "")
	typed, err := shellquote.Split(line)
	if err != nil {
		return err
	}
	all := commands()
	if typed, err = arrange(all, typed); err != nil {
		return err
	}
	var flagErr error
	app := newApp(all, func(c command, parsed *cli.Context) {
		for _, f := range c.allFlags() {
			if _, _, err := f.read(parsed); err != nil {
				flagErr = err
			}
		}
	})
	app.Writer = io.Discard
	if err := app.Run(typed); err != nil {
		return err
	}
	return flagErr
}

func TestTheManualsCommandsParse(t *testing.T) {
	if parse("xform build --selct a") == nil || parse("xform ls --output xml") == nil {
		t.Fatal("a wrong command passes")
	}
	inline, checked := regexp.MustCompile("`(xform [^`]+)`"), 0
	for path, page := range manual(t) {
		lines := commandLines(page)
		for _, found := range inline.FindAllStringSubmatch(fence.ReplaceAllString(page, ""), -1) {
			lines = append(lines, strings.NewReplacer("[", "", "]", "", "COMMAND", "build", "\n", " ", `\|`, "|").Replace(found[1]))
		}
		for i, line := range lines {
			// Prose may name a command or a flag without its value.
			if err := parse(line); err != nil && (i < len(commandLines(page)) || !strings.Contains(err.Error(), " needs ")) {
				t.Errorf("%s: %s: %v", path, line, err)
			}
			checked++
		}
	}
	if checked < 50 {
		t.Errorf("found only %d commands", checked)
	}
}

func TestEveryHelpHasAnExample(t *testing.T) {
	names := []string{""}
	for _, c := range commands() {
		group, _ := c.words()
		names = append(names, c.name, group)
		example := regexp.MustCompile(`xform [^)]*`).FindString(strings.ReplaceAll(c.example, "')", "'"))
		if err := parse(example); err != nil || !strings.HasPrefix(example, "xform "+c.name) {
			t.Errorf("the example of %s is %q: %v", c.name, c.example, err)
		}
		if !strings.Contains(checkout{t, repository}.read("docs/commands.md"), "`"+c.name) {
			t.Errorf("docs/commands.md lacks %s", c.name)
		}
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		var help strings.Builder
		app := newApp(commands(), nil)
		app.Writer = &help
		if err := app.Run(strings.Fields("xform " + name + " --help")); err != nil || !regexp.MustCompile(`Example: .*xform `+name).MatchString(help.String()) {
			t.Errorf("xform %s --help has no example: %v\n%s", name, err, &help)
		}
	}
}

// TestTheReadmeRuns types its blocks into one shell. `make test-install` covers the lines with make.
func TestTheReadmeRuns(t *testing.T) {
	t.Parallel()
	script := strings.Join(blocks(manual(t)["README.md"], "sh"), "")
	script = regexp.MustCompile(`(?m)^make .*$`).ReplaceAllString(script, "")
	c := checkout{t, t.TempDir()}
	output := c.run("sh", "-ec", script)
	for _, want := range []string{"ERROR=0", "| customer_id |"} {
		if !strings.Contains(output, want) {
			t.Errorf("%q is missing from:\n%s", want, output)
		}
	}
	c.read("shop/target/index.html")
}

// TestTheManualsCommandsRun runs each page's commands, in order, in a built scaffold with
// testdata/manual.txtar laid over it.
func TestTheManualsCommandsRun(t *testing.T) {
	t.Parallel()
	base := checkout{t, t.TempDir()}
	base.run("xform", "init", "shop")
	base.dir += "/shop"
	archive, err := txtar.ParseFile("testdata/manual.txtar")
	base.check(err)
	for _, file := range archive.Files {
		base.write(file.Name, string(file.Data))
	}
	base.run("sh", "-ec", string(archive.Comment))
	// These run until they are stopped, or need a cluster.
	endless := regexp.MustCompile(`--watch|--continuous|docs serve|xform schedule( +--| *#|$)|trino`)
	for path, page := range manual(t) {
		lines := slices.DeleteFunc(commandLines(page), endless.MatchString)
		if len(lines) == 0 || path == "README.md" || strings.Contains(path, "trino") {
			continue
		}
		t.Run(path, func(t *testing.T) {
			t.Parallel()
			c, source := checkout{t, filepath.Join(t.TempDir(), "shop")}, base.dir
			if strings.HasPrefix(path, "sample_project") {
				source = repository + "/sample_project"
			}
			c.check(os.CopyFS(c.dir, os.DirFS(source)))
			for _, line := range lines {
				if output := c.run("sh", "-ec", line); strings.Contains(output, "nothing to do") && !strings.Contains(line, "state:") {
					t.Errorf("%s selects nothing in testdata/manual.txtar:\n%s", line, output)
				}
			}
		})
	}
}

func TestTheManualsLinks(t *testing.T) {
	pages := manual(t)
	link, heading := regexp.MustCompile(`\]\(([^)#:]*)(?:#([^)]*))?\)`), regexp.MustCompile(`(?m)^#+ (.*)$`)
	for path, page := range pages {
		if strings.HasPrefix(path, "docs/") && !strings.Contains(pages["README.md"], "("+path+")") {
			t.Errorf("README.md does not list %s", path)
		}
		prose := regexp.MustCompile("`[^`\n]*`").ReplaceAllString(fence.ReplaceAllString(page, ""), "")
		for _, found := range link.FindAllStringSubmatch(prose, -1) {
			target := path
			if found[1] != "" {
				target = filepath.Join(filepath.Dir(path), found[1])
			}
			if _, err := os.Stat(filepath.Join(repository, target)); err != nil {
				t.Errorf("%s links to %s, which does not exist", path, target)
				continue
			}
			anchors := []string{""}
			for _, title := range heading.FindAllStringSubmatch(fence.ReplaceAllString(pages[target], ""), -1) {
				anchors = append(anchors, strings.ReplaceAll(regexp.MustCompile(`[^\pL\pN_ -]`).ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-"))
			}
			if !slices.Contains(anchors, found[2]) {
				t.Errorf("%s links to #%s, which %s lacks", path, found[2], target)
			}
		}
	}
}
