// Command bench times xform and its peers side by side on generated projects, checks that they
// build equal relations, and prints each ratio beside its target. `make bench` runs it.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
)

// options is the command line.
type options struct {
	dir, xform, dbt     string
	python, driver      string
	spark, dbtTrino     string
	cases, steps, peers string // separated by commas; empty means all
	runs                int
	generateOnly, third bool
	sizes               sizes
}

func main() {
	var o options
	flag.StringVar(&o.dir, "dir", ".bench", "folder for the peers' installations, the projects and report.md")
	flag.StringVar(&o.xform, "xform", "bin/xform", "the xform to time")
	flag.StringVar(&o.dbt, "dbt", "", "a dbt with dbt-duckdb to use, in place of installing one from PyPI")
	flag.StringVar(&o.spark, "spark", "", "a spark-pipelines to use, in place of installing PySpark from PyPI")
	flag.StringVar(&o.dbtTrino, "dbt-trino", "", "a dbt with dbt-trino to use, in place of installing one")
	flag.IntVar(&o.sizes.trinoPort, "trino", 0, "the port of a cluster that `make trino` runs, to use in place of starting one")
	flag.StringVar(&o.python, "python", "python3", "the Python that peers are installed with; SQLBuild needs 3.12")
	flag.StringVar(&o.driver, "driver", "", "a folder with libduckdb for dbt 2, which otherwise downloads one (default DIR/peers/libduckdb/lib)")
	flag.StringVar(&o.cases, "cases", "", "cases to run (default all): "+strings.Join(names(workloads()), ", ")+
		";\nwith -generate also: "+strings.Join(names(shapes()), ", "))
	flag.StringVar(&o.steps, "steps", "", "steps to time (default all): "+strings.Join(names(allSteps()), ", "))
	flag.StringVar(&o.peers, "peers", "", "peers to compare with (default all), or none: "+strings.Join(names(peers(o)), ", "))
	flag.IntVar(&o.runs, "runs", 3, "how often xform runs each step; the median is shown")
	flag.BoolVar(&o.third, "third", false, "time the third build of dbt and dbt 2, not the second, which does the same work")
	flag.BoolVar(&o.generateOnly, "generate", false, "only write the projects")
	flag.IntVar(&o.sizes.models, "models", 1000, "models of wide, peers and macros; scale has ten times as many, trino a tenth")
	flag.IntVar(&o.sizes.rows, "rows", 20_000_000, "rows of heavy and spill; text-keys has half as many, pipeline a twentieth")
	flag.IntVar(&o.sizes.stored, "stored", 100_000_000, "rows of incremental, which gets a thousandth more for each merge")
	flag.IntVar(&o.sizes.count, "count", 2000, "depth of the chains, and number of columns, macros and sqlx files")
	flag.IntVar(&o.sizes.seedMB, "seed-mb", 1024, "MiB of big-seed")
	flag.Float64Var(&o.sizes.scaleFactor, "sf", 1, "scale factor of tpcds")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, o)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, o options) (err error) {
	if s := o.sizes; min(o.runs, s.models, s.rows, s.stored, s.count, s.seedMB) < 1 || s.scaleFactor <= 0 {
		return errors.New("-runs and the sizes must be above 0")
	}
	if o.dir, err = filepath.Abs(o.dir); err != nil {
		return err
	}
	if o.generateOnly {
		return generate(ctx, o)
	}
	if o.driver, err = filepath.Abs(cmp.Or(o.driver, filepath.Join(o.dir, "peers", "libduckdb", "lib"))); err != nil {
		return err
	}
	cases, err := choose(workloads(), o.cases)
	if err != nil {
		return fmt.Errorf("%w; any other case needs -generate", err)
	}
	steps, err := choose(allSteps(), o.steps)
	if err != nil {
		return err
	}
	named := map[string]bool{}
	for i, w := range cases {
		cases[i].steps = w.plan(names(steps))
		for _, s := range cases[i].steps {
			for _, peer := range s.peers {
				named[peer] = true
			}
		}
	}
	b := bench{options: o, taken: map[key]measurement{}}
	if b.tools, err = setUpTools(ctx, o, named); err != nil {
		return err
	}
	for _, w := range cases {
		b.measure(ctx, w)
	}
	report := b.report()
	progress("")
	fmt.Print(report)
	return errors.Join(append(b.faults, ctx.Err(), writeFile(o.dir, "report.md", report))...)
}

func generate(ctx context.Context, o options) error {
	cases, err := choose(append(workloads(), shapes()...), o.cases)
	if err != nil {
		return err
	}
	for _, w := range cases {
		dir := filepath.Join(o.dir, "projects", w.name, "generated")
		if err := w.generate(o.sizes).create(ctx, dir); err != nil {
			return fmt.Errorf("%s: %w", w.name, err)
		}
		fmt.Println(dir)
	}
	return nil
}

func names[T fmt.Stringer](items []T) (list []string) {
	for _, item := range items {
		if !slices.Contains(list, item.String()) {
			list = append(list, item.String())
		}
	}
	return list
}

// choose returns the items that a flag names.
func choose[T fmt.Stringer](items []T, list string) ([]T, error) {
	if list == "" {
		return items, nil
	}
	wanted := strings.Split(list, ",")
	for _, name := range wanted {
		if name != "none" && !slices.Contains(names(items), name) {
			return nil, fmt.Errorf("%q is none of %s", name, strings.Join(names(items), ", "))
		}
	}
	return slices.DeleteFunc(items, func(item T) bool { return !slices.Contains(wanted, item.String()) }), nil
}
