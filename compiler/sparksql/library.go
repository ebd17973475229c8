package sparksql

import (
	"embed"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"
)

// library/README.md describes these files.
//
//go:embed library/*/*.txt library/*.txt
var libraryFiles embed.FS

// definition is one form of a function.
type definition struct {
	parameters []string
	variadic   bool   // the last parameter takes one or more arguments
	result     string // a kind, $1 for an argument's, or $* for that common to all
	body       string
	inSpark    bool // the body is Spark SQL, not the engine's
}

// library holds the forms of each function, in the order in which they are tried.
type library map[string][]definition

var (
	// A library is read when it is first used, so that other projects do not pay for it.
	libraries = map[Dialect]func() library{
		DuckDB: lazyLibrary("lenient", "duckdb", "common"), DuckDB | ANSI: lazyLibrary("duckdb", "common"),
		Trino: lazyLibrary("lenient", "trino", "common"), Trino | ANSI: lazyLibrary("trino", "common"),
	}
	engineNames  = sync.OnceValue(func() []string { return strings.Fields(libraryFile("library/duckdb_names.txt")) })
	refusedNames = sync.OnceValue(func() []string { return strings.Fields(libraryFile("library/refused_names.txt")) })
)

func (p *parser) library() library {
	if p.ansi {
		return libraries[p.dialect|ANSI]()
	}
	return libraries[p.dialect]()
}

func duckDBLibrary() library { return libraries[DuckDB]() }

func lazyLibrary(folders ...string) func() library {
	return sync.OnceValue(func() library { return loadLibrary(folders...) })
}

func libraryFile(path string) string {
	content, _ := libraryFiles.ReadFile(path)
	return string(content)
}

func loadLibrary(folders ...string) library {
	l := library{}
	for _, folder := range folders {
		paths, _ := fs.Glob(libraryFiles, "library/"+folder+"/*.txt")
		for _, path := range paths {
			for line := range strings.Lines(strings.ReplaceAll(libraryFile(path), "\n    ", " ")) {
				if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "--") {
					l.define(line)
				}
			}
		}
	}
	return l
}

func (l library) define(line string) {
	names, rest, _ := strings.Cut(line, "(")
	parameters, rest, _ := strings.Cut(rest, ") ")
	var d definition
	parameters, d.variadic = strings.CutSuffix(parameters, "...")
	d.parameters = strings.Fields(strings.ReplaceAll(parameters, ",", " "))
	if rest, d.inSpark = strings.CutPrefix(rest, ":= "); d.inSpark {
		d.body = rest
	} else {
		d.result, d.body, _ = strings.Cut(rest, " = ")
	}
	for name := range strings.FieldsSeq(names) {
		form := d
		if form.body == "" {
			form.body = "$0($*)"
		}
		form.body = strings.ReplaceAll(form.body, "$0", strings.TrimSuffix(name, windowSuffix))
		l[name] = append(l[name], form)
	}
}

// integerType returns the type of an integer result if the body shows it, which spares a question.
func (d definition) integerType() *dataType {
	switch cast := strings.HasPrefix(d.body, "CAST("); {
	case cast && strings.HasSuffix(d.body, " AS INTEGER)"):
		return simpleType("int")
	case cast && strings.HasSuffix(d.body, " AS BIGINT)"), strings.HasPrefix(d.body, "count("):
		return simpleType("bigint")
	}
	return nil
}

// windowSuffix marks the forms that are tried first for a call with OVER.
const windowSuffix = "/over"

func (d definition) isAggregate() bool {
	return strings.Contains(d.body, "$W") || strings.Contains(d.body, "$V")
}

func (l library) isAggregate(name string) bool {
	return slices.ContainsFunc(l[name], definition.isAggregate)
}

// isFunction reports whether a user's call of name is translated, for some engine.
func isFunction(name string) bool {
	return !strings.HasPrefix(name, "_") && (duckDBLibrary()[name] != nil || builtIn(name) != nil)
}

func functionNames() []string {
	names := slices.Concat(slices.Collect(maps.Keys(duckDBLibrary())), typeFunctions(), generatorNames(), strings.Fields(
		"cast try_cast struct named_struct map input_file_name from_json variant_get try_variant_get date_format format_string printf window arrays_zip schema_of_json"))
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool {
		return name[0] < 'a' || name[0] > 'z' || strings.HasSuffix(name, windowSuffix)
	})
}

func isEngineFunction(name string) bool { return slices.Contains(engineNames(), name) }

func isSparkFunction(name string) bool { return slices.Contains(refusedNames(), name) }
