package trino

import (
	"testing"

	"xform/compiler/diag"
	"xform/compiler/graph"
)

func TestACorrelatedDeleteReadsTheStagedTable(t *testing.T) {
	c := offline()
	d := c.draftFor(graph.Relation{Name: "orders"})
	d.whole = &stagedTable{Relation: graph.Relation{Name: "staged"}}
	for sql, want := range map[string]string{
		"delete from shop.orders where exists (select 1 from gone g where g.id = orders.id)": `delete from "staged" where exists (select 1 from gone g where g.id = "staged".id)`,
		"delete from shop.orders where id in (select orders.id from raw.orders)":             `delete from "staged" where id in (select orders.id from raw.orders)`,
	} {
		s := parse(diag.Plain(sql), true)
		got, err := c.redirect(t.Context(), s.Text, redirection{subject: s.subject, as: d.whole.SQL(), unaliased: d})
		if got.Body != want || err != nil {
			t.Errorf("got  %s, %v\nwant %s", got.Body, err, want)
		}
	}
}
