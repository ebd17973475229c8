package dataform

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"xform/compiler/diag"
)

// outline shows a file's parts: <code>, | between statements, and name[...] for blocks.
func outline(text string) string {
	file, errs := parseSqlx(&diag.File{Path: "m.sqlx", Text: text})
	if errs.Err() != nil {
		return errs[0].Pos.String() + " " + errs[0].Text
	}
	var out strings.Builder
	for _, s := range append([]span{file.config}, file.js...) {
		if s.end > 0 {
			out.WriteString("<" + text[s.start:s.end] + ">")
		}
	}
	for _, b := range file.blocks {
		out.WriteString(b.name + strings.Join(b.label, ".") + "[")
		for i, statement := range b.statements {
			out.WriteString(strings.Repeat("|", min(i, 1)))
			for _, p := range statement {
				if p.code {
					out.WriteString("<" + text[p.start:p.end] + ">")
				} else {
					out.WriteString(text[p.start:p.end])
				}
			}
		}
		out.WriteString("]")
	}
	return out.String()
}

func TestSqlxParts(t *testing.T) {
	for text, want := range map[string]string{
		"config {a: '}'} x js {f({})} y":              "<{a: '}'}><f({})>[ x  y]",
		"config{a: 1}x":                               "<{a: 1}>[x]",
		"select myconfig {x}, 'js {'":                 "[select myconfig {x}, 'js {']",
		"'${a}' \"${b}\" -- ${c}\n/* ${d} */":         "['<a>' \"<b>\" -- ${c}\n/* ${d} */]",
		"${`a${{b: '`'}.b}}`} z":                      "[<`a${{b: '`'}.b}}`> z]",
		"${s.replace(/['}]/g, '') /* } */} ${a / b}":  "[<s.replace(/['}]/g, '') /* } */> <a / b>]",
		"a  ---  \nb\n---- c\n-- d ---\n'\n---\n'":    "[a|\nb\n---- c\n-- d ---\n'\n---\n']",
		"pre_operations {a {'k': 1}\n---\nb} c":       "[ c]pre_operations[a {'k': 1}\n|\nb]",
		`input "s", "1-t" {x} input "u" {y}`:          "[ ]inputs.1-t[x]inputu[y]",
		`post_operations {replace(x, '\', '/')} a`:    `[ a]post_operations[replace(x, '\', '/')]`,
		`post_operations {'it\'s}'} a`:                `[ a]post_operations['it\'s}']`,
		"post_operations {'''a' || ''''} a":           "[ a]post_operations['''a' || '''']",
		"post_operations {'''\nit's}\n'''} a":         "[ a]post_operations['''\nit's}\n''']",
		`'\d' -- \d \\ \n` + "\n" + `/* *\/ */`:       `['\d' -- d \ \n` + "\n" + `/* *\/ */]`,
		"a\nconfig {":                                 "m.sqlx:2:1 this config block is never closed",
		"pre_operations { ${a }":                      "m.sqlx:1:1 this pre_operations block is never closed",
		"a ${" + strings.Repeat("`${", maxNesting+10): "m.sqlx:1:3 this ${ is never closed",
	} {
		equal(t, outline(text), want)
	}
}

func TestSqlWithoutScriptStaysAsItIs(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		parts := rapid.SliceOf(rapid.SampledFrom([]string{"a", " ", "\n", "'", `"`, "`", `'\d'`, "{", "}", "$ ", "é", ";"})).Draw(t, "parts")
		if text := strings.Join(parts, ""); outline(text) != "["+text+"]" {
			t.Fatalf("%q became %q", text, outline(text))
		}
	})
}

func FuzzSqlx(f *testing.F) {
	for _, seed := range []string{"config {type: 'view'}\njs {const a = /}/}\nselect '${a}' ---\n", `input "a", "b" { ${` + "`${1}`" + `} -- \d`, `'''\'`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		file, errs := parseSqlx(&diag.File{Text: text})
		normalizeJS(text)
		if errs.Err() != nil {
			return
		}
		var code diag.Builder
		file.writeCode(&code)
		for _, b := range file.blocks {
			end := 0
			for _, statement := range b.statements {
				for _, p := range statement {
					if p.start < end || p.end < p.start || p.end > len(text) {
						t.Fatalf("the piece %v overlaps another or leaves the text", p)
					}
					end = p.end
				}
			}
		}
	})
}
