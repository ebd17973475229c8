package trino

import (
	"fmt"
	"strings"
	"testing"

	"xform/compiler/diag"
)

const shownTable = ` (
   id integer NOT NULL COMMENT 'it''s',
   "comment" ROW(a integer, b decimal(5, 2)) COMMENT 'nested'
)
COMMENT 'a
WITH (
b'
WITH (
   format = 'ORC',
   location = 'file:///t',
   partitioning = ARRAY['id','day(seen)']
)`

func TestDeclaration(t *testing.T) {
	d := parseDeclaration(diag.Plain(shownTable))
	got := fmt.Sprintf("%q%s", d.comments, withClause(d.properties).Body)
	want := `map["":"'a\nWITH (\nb'" "\"comment\"":"'nested'" "\"id\"":"'it''s'"] with ("format" = 'ORC'` + "\n" + `, "partitioning" = ARRAY['id','day(seen)']` + "\n)"
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestCutLocation(t *testing.T) {
	for definition, want := range map[string]string{
		`with (location = 's3://' || 'a') as select 1`:       `as select 1|'s3://' || 'a'`,
		`(id int) WITH (format='ORC', location='a')`:         `(id int) with ("format" = 'ORC' )|'a'`,
		`as with location as (select 1) select location = 1`: `as with location as (select 1) select location = 1`,
	} {
		rest, location := cutLocation(diag.Plain(definition))
		got := strings.Join(strings.Fields(rest.Body), " ")
		for _, property := range location {
			got += "|" + property.SQL
		}
		if got != want {
			t.Errorf("%s gave %s", definition, got)
		}
	}
}

func FuzzDefinition(f *testing.F) {
	f.Add(shownTable)
	f.Fuzz(func(t *testing.T, definition string) {
		if rest, location := cutLocation(diag.Plain(definition)); len(location) == 0 && rest.Body != definition {
			t.Errorf("%q became %q", definition, rest.Body)
		}
		for _, property := range parseDeclaration(diag.Plain(definition)).properties {
			if isLocation(property) {
				t.Errorf("%q kept its location", definition)
			}
		}
	})
}
