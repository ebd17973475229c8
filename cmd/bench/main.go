// Command bench times xform and its peers side by side on generated projects, checks that they
// build equal relations, and prints the ratios. `make bench` runs it.
package main

import (
	"context"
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
	cases, steps, peers string // separated by commas; empty means all
	runs                int
	generateOnly        bool
	sizes               sizes
}

func main() {
	var o options
	flag.StringVar(&o.dir, "dir", ".bench", "folder for the peers' installations and the projects")
	flag.StringVar(&o.xform, "xform", "bin/xform", "the xform to time")
	flag.StringVar(&o.dbt, "dbt", "", "a dbt with dbt-duckdb to use, in place of installing one from PyPI")
	flag.StringVar(&o.cases, "cases", "", "cases to run (default all): "+strings.Join(names(workloads()), ", "))
	flag.StringVar(&o.steps, "steps", "", "steps to time (default all): "+strings.Join(names(allSteps()), ", "))
	flag.StringVar(&o.peers, "peers", "", "peers to compare with (default all), or none: "+strings.Join(names(peers()), ", "))
	flag.IntVar(&o.runs, "runs", 1, "how often to run each case; the median is shown")
	flag.BoolVar(&o.generateOnly, "generate", false, "only write the projects")
	flag.IntVar(&o.sizes.models, "models", 1000, "models of the wide case")
	flag.IntVar(&o.sizes.rows, "rows", 20_000_000, "rows of the heavy case; text-keys has half as many")
	flag.IntVar(&o.sizes.stored, "stored", 100_000_000, "rows of the incremental case, which gets a thousandth more")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, o)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, o options) error {
	if min(o.runs, o.sizes.models, o.sizes.rows, o.sizes.stored) < 1 {
		return fmt.Errorf("-runs, -models, -rows and -stored must be at least 1")
	}
	cases, err := choose(workloads(), o.cases)
	if err != nil {
		return err
	}
	steps, err := choose(allSteps(), o.steps)
	if err != nil {
		return err
	}
	if o.dir, err = filepath.Abs(o.dir); err != nil {
		return err
	}
	if o.generateOnly {
		return generate(cases, o)
	}
	tools, err := setUp(ctx, o)
	if err != nil {
		return err
	}
	var results []timing
	for _, w := range cases {
		timings, err := measure(ctx, w, names(steps), tools, o)
		if results = append(results, timings...); err != nil {
			fmt.Print(report(tools, results, o.runs))
			return fmt.Errorf("%s: %w", w.name, err)
		}
	}
	fmt.Print(report(tools, results, o.runs))
	return nil
}

func generate(cases []workload, o options) error {
	for _, w := range cases {
		dir := filepath.Join(o.dir, "projects", w.name, "generated")
		if err := w.generate(o.sizes).create(dir); err != nil {
			return err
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
