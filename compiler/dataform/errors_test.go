package dataform

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestMistakes(t *testing.T) {
	const view = "config {type: 'view'}\n"
	cases := []struct{ name, text, want string }{
		{"ref.sqlx", view + "from ${ref('ordres')}", "ref.sqlx:2:11: error: no action is named 'ordres'|'orders'"},
		{"key.sqlx", "config {\n  descripton: 'x'}", "key.sqlx:2:3: error: unknown config key 'descripton'|'description'"},
		{"type.sqlx", "config {type: 'tabel'}", "type.sqlx:1:9: error: unknown type|'table'"},
		{"nested.sqlx", "config {type: 'view', assertions: {nonNul: ['a']}} select 1", "nested.sqlx:1:36: error: unknown key 'nonNul'|'nonNull'"},
		{"shape.sqlx", "config {tags: [{}]}", "shape.sqlx:1:9: error: 'tags' must be a list of strings"},
		{"kind.sqlx", "config {type: 'view', uniqueKey: ['a']} select 1", "kind.sqlx:1:23: error: 'uniqueKey' does not apply"},
		{"syntax.sqlx", view + "select 'é', ${1 +* 2}", "syntax.sqlx:2:18: error: JavaScript syntax error"},
		{"block.sqlx", "js {\n  const = 1 }", "block.sqlx:2:9: error: JavaScript syntax error"},
		{"throws.sqlx", view + "select ${helpers.fail()}", "includes/helpers.js:2:9: error: Error: no good|throws.sqlx:2:22"},
		{"global.sqlx", view + "select ${helper.x}", "global.sqlx:2:10: error: ReferenceError: helper is not defined|'helpers'"},
		{"early.sqlx", "config {name: ref('a')}", "early.sqlx:1:18: error: ReferenceError: ref is not defined|ctx.ref()"},
		{"semicolon.sqlx", view + "select 1;", "semicolon.sqlx:2:9: error: a query cannot end in a semicolon"},
		{"two.sqlx", view + "select 1\n---\nselect 2", "two.sqlx:3:1: error: --- starts a second statement"},
		{"hook.sqlx", "pre_operations {select 1}", "hook.sqlx:1:1: error: an action of type operations cannot have pre_operations"},
		{"output.sqlx", view + "from ${ref('hook')}", "output.sqlx:2:11: error: 'hook' is an operation without output"},
		{"dep.sqlx", "config {dependencies: ['nope']}", "dep.sqlx:1:9: error: no action is named 'nope'"},
		{"dot.sqlx", "config {name: 'a.b'}", "dot.sqlx:1:9: error: the name 'a.b' holds a dot"},
		{"merge.sqlx", "config {type: 'incremental', incrementalStrategy: 'merge'} select 1", "merge.sqlx:1:30: error: the strategy 'merge' needs 'uniqueKey'"},
		{"input.sqlx", "config {type: 'test', dataset: 'reads'} select 1", "input.sqlx:1:8: error: the test has no input for 'orders'"},
		{"prep.sqlx", "config {type: 'dataPreparation'}", "prep.sqlx:1:9: error: data preparations are not supported"},
		{"book.js", "notebook({})", "book.js:1:9: error: notebooks are not supported"},
		{"twice.js", "declare({name: 'x'});\ndeclare({name: 'x'})", "twice.js:2:8: error: two actions are named cloud.shop.x"},
		{"both.js", "declare({name: 'y'}); declare({name: 'y', schema: 's'});\nassert('z', c => c.ref('y'))", "both.js:2:23: error: 'y' names 2 actions"},
		{"late.js", "publish('late', () => publish('inner'))", "late.js:1:30: error: an action cannot be defined"},
		{"loop.js", "const o = {}; o.metadata = o; publish('loop', o)", "loop.js:1:38: error: this value contains itself"},
		{"deep.js", "function f() { try { f() } catch { f() } }\nf()", "deep.js:1:23: error: functions call each other"},
		{"long.js", "'x'.repeat(2 ** 40)", "long.js:1:11: error: this text is longer"},
		{"bytes.js", "new Uint8Array(2 ** 36)", "bytes.js:1:1: error: this call needs more than the limit"},
		{"buffer.js", "new ArrayBuffer(2 ** 40)", "buffer.js:1:1: error: this call needs more"},
		{"floats.js", "Float64Array.from({length: 2 ** 31})", "floats.js:1:18: error: this call needs more"},
		{"fill.js", "Array(2 ** 32 - 1).fill(0)", "fill.js:1:24: error: this call needs more"},
		{"map.js", "Array(2 ** 32 - 1).map(String)", "map.js:1:23: error: this call needs more"},
		{"small.js", "class B extends Uint8Array {}; const b = B.of(1, 2); throw [b instanceof B, b instanceof Uint8Array, b.subarray(1)].join(' ')", "small.js:1:54: error: true true 2"},
		{"named.js", "throw [[].map.name, [].map.length, Uint8Array.name].join(' ')", "named.js:1:1: error: map 1 Uint8Array"},
		{"from.js", "Array.from({length: 2 ** 31})", "from.js:1:11: error: this call needs more"},
		{"apply.js", "Array.apply(null, {length: 2 ** 35})", "apply.js:1:12: error: this call needs more"},
		{"join.js", "Array(1e6).join('x'.repeat(1e6))", "join.js:1:16: error: this text is longer"},
		{"doubled.js", "let s = 'x'; for (let i = 0; i < 40; i++) s += s\ns.trim()", "doubled.js:2:7: error: this text is longer"},
		{"rope.sqlx", "js {let s = 'x'; for (let i = 0; i < 40; i++) s += s}\n${s}", "rope.sqlx:1:1: error: this text is longer"},
		{"odd.js", "throw {toString() { throw 1 }}", "odd.js:1:1: error: the script failed"},
		{"locale.js", "new Date().toLocaleDateString('en-CA')", "locale.js:1:30: error: toLocaleDateString() is not supported"},
		{"async.js", "publish('async', async () => 'select 1')", "async.js:1:8: error: SQL must be a string"},
		{"esm.js", "import x from 'y'", "esm.js:1:1: error: JavaScript syntax error|require()"},
		{"fs.js", "require('fs')", "fs.js:1:8: error: cannot find the module 'fs'"},
		{"up.js", "require('../../beside.json')", "up.js:1:8: error: '../../beside.json' is outside the project"},
		{"link.js", "require('link.json')", "link.js:1:8: error: 'link.json' is outside the project"},
		{"a/actions.yaml", "actions:\n- tabel: {}", "a/actions.yaml:2:3: error: unknown type of action 'tabel'|'table'"},
		{"b/actions.yaml", "actions:\n- view: {filename: no.sql}", "b/actions.yaml:2:20: error: cannot find 'no.sql'"},
	}
	archive := nativeSettings + `
-- ../beside.json --
{}
-- includes/helpers.js --
exports.fail = () => {
  throw new Error("no good") };
-- includes/broken.js --
exports.a = (;
-- definitions/orders.sqlx --
config {type: "view"} select ${broken.a}
-- definitions/reads.sqlx --
config {type: "view"} from ${ref("orders")}
-- definitions/follows.sqlx --
config {type: "view"} from ${ref("syntax")}
`
	for _, c := range cases {
		archive += "-- definitions/" + c.name + " --\n" + c.text + "\n"
	}
	link := func(dir string) { must(t, os.Symlink("../beside.json", filepath.Join(dir, "link.json"))) }
	report := setup{prepare: link}.try(t, archive).errs.Err().Error()
	contains(t, report, "includes/broken.js:1:14: error: JavaScript syntax error")
	messages := strings.Split(report, "\n\n")
	for _, c := range cases {
		wanted, own := strings.Split(c.want, "|"), ""
		for _, message := range messages {
			if strings.Contains(message, c.name+":") && !strings.Contains(own, wanted[0]) {
				own = message
			}
		}
		contains(t, own, wanted...)
	}
	// What only follows from another mistake is not reported.
	equal(t, len(messages), len(cases)+1)
}

func TestSettingsMistakes(t *testing.T) {
	errs := setup{}.try(t, "-- workflow_settings.yaml --\ndefaultDatset: a\nvars: {n: 1}\nextension: {}\n").errs
	contains(t, errs.Error(), ":1:1: error: unknown setting 'defaultDatset'", "'defaultDataset'", ":2:11: error: the variable 'n' must be a string", "extensions are not supported")
}

func TestRunawayScripts(t *testing.T) {
	brief, small := defaultLimits(), defaultLimits()
	brief.time, small.memory = time.Second, 20<<20
	small.time = time.Minute // so that memory runs out first
	run := func(l limits, code string) string {
		return setup{limits: &l}.try(t, nativeSettings+"-- definitions/a.js --\n"+code).errs.Error()
	}
	contains(t, run(brief, "publish('a', () => {\n for (;;) try { for (;;); } catch {} })"), "definitions/a.js:", "ran for more than")
	contains(t, run(small, "const all = []; for (;;) all.push('x'.repeat(1e5))"), "definitions/a.js:1:", "more than 20 MB")
}
