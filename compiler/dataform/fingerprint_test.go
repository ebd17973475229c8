package dataform

import (
	"strings"
	"testing"
	"time"

	"xform/compiler/graph"
	"xform/compiler/project"
	"xform/compiler/value"
)

const tracked = `
-- includes/rates.js --
exports.tax = 20; exports.unused = 1;
-- includes/sample.js --
exports.limit = () => dataform.projectConfig.schemaSuffix === "dev" ? "limit 5" : "";
-- models/a.sqlx --
config {type: "incremental", description: "Sales", assertions: {nonNull: ["id"]}}
pre_operations { select 'before' }
select ${rates.tax}, 'a b', '${dataform.projectConfig.vars.region ?? "none"}', ${new Date().getUTCFullYear()}, '${schema()}'
from ${ref("b")} ${when(incremental(), "where late")} ${sample.limit()}
-- models/b.sqlx --
config {type: "table"} select 1
`

func at(year int, vars ...any) project.Options {
	return project.Options{Vars: value.NewDict(vars...), Invocation: project.Invocation{Started: time.Date(year, 6, 1, 0, 0, 0, 0, time.UTC)}}
}

func TestFingerprint(t *testing.T) {
	for _, settings := range []string{nativeSettings, plainSettings} {
		prints := func(s setup, edit ...string) (all string) {
			for _, node := range s.build(t, settings+strings.NewReplacer(edit...).Replace(tracked)).Nodes() {
				print := node.Fingerprint()
				all += node.ID + print.Body + print.Config + print.Macros + "\n"
			}
			return all
		}
		usual, suffixed := setup{options: at(2020)}, setup{options: at(2020)}
		suffixed.options.Dataform = project.DataformOverrides{SchemaSuffix: "dev", TablePrefix: "x"}
		base := prints(usual)
		for _, s := range []setup{{options: at(2021)}, {options: at(2020), schema: "ann"}, {options: at(2020, "unread", "1")}, suffixed} {
			equal(t, prints(s), base)
		}
		for _, edit := range [][]string{{"from $", "-- why\n  FROM $"}, {"unused = 1", "unused = 2"}, {"Sales", "Other"}, {"() =>", "() /* why */ =>"}} {
			equal(t, prints(usual, edit...), base)
		}
		for _, edit := range [][]string{{"20", "21"}, {"a b", "a  b"}, {"late", "later"}, {"before", "first"}, {"limit 5", "limit 6"}, {`"table"`, `"view"`}, {`["id"]`, `["key"]`}} {
			if prints(usual, edit...) == base {
				t.Errorf("the edit %q changed no fingerprint", edit)
			}
		}
		if prints(setup{options: at(2020, "region", "us")}) == base {
			t.Error("a variable changed no fingerprint")
		}
	}
}

func TestReplayUsesRecordedInputs(t *testing.T) {
	for region, options := range map[string]project.Options{"eu": at(2020, "region", "eu"), "none": at(2020)} {
		scope := graph.Scope{Inputs: &graph.Inputs{Values: value.NewDict()}}
		setup{options: options}.build(t, plainSettings+tracked).render("model.demo.a", scope)
		later := setup{options: at(2024, "region", "us")}.build(t, plainSettings+strings.Replace(tracked, "20", "21", 1))
		contains(t, later.render("model.demo.a", scope), "select 21, 'a b', '"+region+"', 2020,")
		contains(t, later.render("model.demo.a", graph.Scope{}), "select 21, 'a b', 'us', 2024,")
	}
}
