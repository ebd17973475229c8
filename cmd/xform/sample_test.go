package main

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestSamplePipeline(t *testing.T) {
	c := checkout{t, t.TempDir()}
	for _, folder := range []string{"landing", "macros", "models", "pipelines", "seeds"} {
		c.check(os.CopyFS(filepath.Join(c.dir, folder), os.DirFS("../../sample_project/"+folder)))
	}
	c.write("xform.yml", checkout{t, "../../sample_project"}.read("xform.yml"))
	expect := func(query string, want ...string) {
		t.Helper()
		got, err := queryFile(filepath.Join(c.dir, "tea_shop.duckdb"), query)
		if c.check(err); !slices.Equal(got, want) {
			t.Errorf("%s gives %q, not %q", query, got, want)
		}
	}
	const takings = "select day, sum(yen) from gold_till_sales group by 1 order by 1"

	c.run("xform", "build", "--select", "+gold_till_sales", "--indirect-selection", "cautious")
	expect(takings, "2024-03-01|12750", "2024-03-02|8900")
	expect("select receipt from silver_till_sales_quarantine", "T0008")

	c.write("landing/tokyo/late.csv", "伝票番号,販売日時,商品コード,数量,単価,支払方法\nT0000,2024/03/01 09:00,T-200,1,250,現金\n")
	c.run("xform", "build", "--select", "tag:files")
	expect(takings, "2024-03-01|13000", "2024-03-02|8900")
	expect("select count(*) from bronze_till_sales", "10")
	c.read("lake/gold_till_sales/_delta_log/00000000000000000001.json")
}
