package main

import (
	"net/http"
	"testing"
)

func TestAlertsNameOnlyWhatTheCodeSpells(t *testing.T) {
	t.Parallel()
	const value = "{% set v = run_query(\"select name, part from 'people.csv'\").rows[0] if execute else ['a', 'a'] %}"
	f := newFolder(t, "xform.yml", hookSettings, "people.csv", "name,part,pay\nZelda,unplan,73519\n",
		"models/as_table.sql", value+"select * from {{ v[0] }}",
		"models/as_function.sql", value+"select {{ v[0] }}(1)",
		"models/as_type.sql", value+"select 1::{{ v[0] }}",
		"models/as_syntax.sql", value+"select 1 a {{ v[0] }} b",
		"models/in_a_word.sql", value+"select {{ v[1] }} from range(1) as unplanned",
		"models/by_itself.sql", "select * from query_table('Zel' || 'da')",
		"models/typo.sql", "select nmae from 'people.csv'",
		"models/gone.sql", "select * from Orders",
		"tests/pay.sql", "{{ config(fail_calc='max(pay)') }} select pay from 'people.csv'")
	in := f.hooked(always(http.StatusOK))
	f.has(f.start("build", "--notify").ends(1), "Zelda", "73519")
	alert := f.received(in, 1)[0]
	f.has(alert, "ERROR model as_table at models/as_table.sql:1:", "Catalog Error: the table … does not exist", "the function … does not exist",
		"the type … does not exist", "Parser Error: a syntax error at …", "the column … does not exist",
		"Binder Error: the column nmae does not exist", "the table Orders does not exist", "FAIL test pay at tests/pay.sql")
	f.lacks(alert, "Zelda", "zelda", "unplan", "73519")
}
