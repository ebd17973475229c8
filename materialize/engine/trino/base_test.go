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
	c.rebase(t.Context(), parse(diag.Plain("call lake.system.rollback_to_snapshot('shop', 'items', 7)"), false), "")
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

func TestAnotherWritersCommitIsNotTakenForAHooks(t *testing.T) {
	const base, hook = 1, "20240102"
	own := func(id, parent int) commit { return commit{id, parent, hook, true} }
	for what, test := range map[string]struct {
		line        []commit
		jumps, want bool
	}{
		"nothing":              {[]commit{{1, 0, "20240101", false}}, false, true},
		"the hook alone":       {[]commit{own(2, 1), {1, 0, "20240101", false}}, false, true},
		"an expired base":      {[]commit{own(2, 1)}, false, true},
		"one before":           {[]commit{own(3, 2), {2, 1, "20240101", false}}, false, false},
		"one after":            {[]commit{{3, 2, "20240103", false}, own(2, 1)}, true, false},
		"one that has expired": {[]commit{own(3, 2)}, false, false},
		"a rollback":           {[]commit{{9, 0, "20231231", false}}, true, true},
		"one after a rollback": {[]commit{{3, 9, "20240103", false}, {9, 0, "20231231", false}}, true, false},
	} {
		if got := onlyOwn(test.line, base, test.jumps, hook); got != test.want {
			t.Errorf("%s: got %v", what, got)
		}
	}
}
