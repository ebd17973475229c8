package trino

import (
	"testing"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/project"
)

func offline() *conn {
	return New(project.Target{Database: "lake", Schema: "shop", Cluster: &project.Cluster{}}).connect()
}

func TestACallKeepsTheBaseOfTablesThatItDoesNotName(t *testing.T) {
	c := offline()
	orders, items := c.qualified(graph.Relation{Name: "orders"}), c.qualified(graph.Relation{Name: "items"})
	c.stamps.put(orders, version{snapshot: 1})
	c.stamps.put(items, version{snapshot: 2})
	c.rebase(t.Context(), parse(diag.Plain("call lake.system.rollback_to_snapshot('shop', 'items', 7)"), false))
	if _, known := c.stamps.get(orders); known {
		t.Error("a stamp outlasted the call")
	}
	c.stamps.put(orders, version{snapshot: 3}) // another writer's
	c.stamps.put(items, version{snapshot: 7})
	for table, want := range map[graph.Relation]int{orders: 1, items: 7} {
		if got, err := c.baseOf(t.Context(), table); got != want || err != nil {
			t.Errorf("%s: got %d, %v; want %d", table, got, err, want)
		}
	}
}
