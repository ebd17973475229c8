package site

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"

	"github.com/go-analyze/charts"
	"golang.org/x/sync/errgroup"

	"xform/compiler/graph"
	"xform/materialize/history"
)

// chart is one figure over runs. Failed, if set, is stacked on Values.
type chart struct {
	Title    string         `json:"title"`
	Unit     string         `json:"unit"`
	Plot     int            `json:"plot"` // a place in Site.Plots
	Runs     []int          `json:"runs"`
	Values   []float64      `json:"values"`
	Failed   []float64      `json:"failed,omitempty"`
	Statuses []graph.Status `json:"statuses,omitempty"`
}

func (c *chart) add(run int, value float64) {
	c.Runs, c.Values = append(c.Runs, run), append(c.Values, value)
}

func (c *chart) addCount(run int, count *int) {
	if count != nil {
		c.add(run, float64(*count))
	}
}

func (c *chart) addTime(run int, ms float64, status graph.Status) {
	if ms >= 10 {
		ms = math.Round(ms)
	}
	c.add(run, math.Round(10*ms)/10)
	c.Statuses = append(c.Statuses, status)
}

func (c *chart) addTally(run, passed, failed int) {
	c.add(run, float64(passed))
	c.Failed = append(c.Failed, float64(failed))
}

func withData(all ...*chart) []*chart {
	return slices.DeleteFunc(all, func(c *chart) bool { return len(c.Runs) == 0 })
}

func projectCharts(runs []run, records []*history.Run) []*chart {
	took, written := &chart{Title: "Duration", Unit: "ms"}, &chart{Title: "Rows written", Unit: "row"}
	nodes, expected := &chart{Title: "Nodes and tests"}, &chart{Title: "Expectation checks"}
	for i, run := range runs {
		var rows, passed, failed int
		for _, node := range records[i].Nodes {
			if node.Rows != nil && !node.Unchanged && !node.Earlier && !node.Status.Failed() {
				rows += *node.Rows
			}
			for _, tally := range node.Tallies {
				passed, failed = passed+tally.Passed, failed+tally.Failed
			}
		}
		took.addTime(i, run.Ms, run.Status)
		written.addCount(i, &rows)
		nodes.addTally(i, run.Passed+run.Warned, run.Failed)
		if passed+failed > 0 {
			expected.addTally(i, passed, failed)
		}
	}
	return withData(took, written, nodes, expected)
}

func nodeCharts(records []record) []*chart {
	held, written, took := &chart{Title: "Rows", Unit: "row"}, &chart{Title: "Rows written", Unit: "row"}, &chart{Title: "Duration", Unit: "ms"}
	all, byExpectation := []*chart{held, written, took}, map[string]*chart{}
	for _, r := range records {
		if r.Unchanged || r.Earlier || r.Status == graph.Skipped || r.Status == graph.NoOp {
			continue
		}
		if !r.Status.Failed() {
			held.addCount(r.run, r.TableRows)
			written.addCount(r.run, r.Rows)
		}
		took.addTime(r.run, milliseconds(r.Started, r.Finished), r.Status)
		for _, tally := range r.Tallies {
			if byExpectation[tally.Name] == nil {
				byExpectation[tally.Name] = &chart{Title: "Expect " + tally.Name}
				all = append(all, byExpectation[tally.Name])
			}
			byExpectation[tally.Name].addTally(r.run, tally.Passed, tally.Failed)
		}
	}
	if slices.Equal(held.Values, written.Values) {
		written.Runs = nil
	}
	return withData(all...)
}

// Plots holds drawn charts, so that equal figures are drawn once. The zero value is ready to use.
type Plots struct{ byFigures map[string]*string }

// draw returns the distinct pictures of charts, and tells each chart its own.
func (p *Plots) draw(all []*chart) []string {
	var work errgroup.Group
	work.SetLimit(runtime.GOMAXPROCS(0))
	var drawn []*string
	used, places, painter := map[string]*string{}, map[string]int{}, newPlotter()
	for _, c := range all {
		figures := fmt.Sprint(c.Unit == "ms", c.Values, c.Failed)
		if used[figures] == nil {
			picture := p.byFigures[figures]
			if picture == nil {
				picture = new(string)
				work.Go(func() (err error) { *picture, err = painter.plot(c); return err })
			}
			used[figures], places[figures], drawn = picture, len(drawn), append(drawn, picture)
		}
		c.Plot = places[figures]
	}
	_ = work.Wait() // a chart without a picture still gives its figures in words
	p.byFigures = used
	pictures := make([]string, len(drawn))
	for i, picture := range drawn {
		pictures[i] = *picture
	}
	return pictures
}

// plotter draws in colours that only name a part, and trades them for classes, so that the page's
// styles decide how it looks in light and dark.
type plotter struct {
	theme   charts.ColorPalette
	classes *strings.Replacer
}

func newPlotter() plotter {
	part := func(n uint8) charts.Color { return charts.Color{R: n, A: 255} }
	return plotter{
		charts.MakeTheme(charts.ThemeOption{SeriesColors: []charts.Color{part(1), part(2)}, AxisSplitLineColor: part(3)}),
		strings.NewReplacer(
			`style="stroke:none;fill:rgb(1,0,0)"`, `class="first"`, `style="stroke:none;fill:rgb(2,0,0)"`, `class="second"`,
			`style="stroke-width:1;stroke:rgb(3,0,0);fill:none"`, `class="grid"`, `style="stroke:none;fill:none"`, `fill="none"`,
			` style="stroke:none;fill:black;font-size:12px;font-family:'Roboto Medium',sans-serif"`, "",
			` xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink"`, "", "\nL ", " "),
	}
}

// minBars keeps the bars of a short history slender.
const minBars = 10

// plot returns SVG that holds no text of the user's.
func (p plotter) plot(c *chart) (string, error) {
	padded := func(values []float64) []float64 {
		return slices.Concat(values, make([]float64, max(0, minBars-len(values))))
	}
	series, top := [][]float64{padded(c.Values)}, slices.Max(c.Values)
	if c.Failed != nil {
		series = append(series, padded(c.Failed))
		for i, failed := range c.Failed {
			top = max(top, c.Values[i]+failed)
		}
	}
	option := charts.NewBarChartOptionWithData(series)
	option.Theme, option.Padding, option.BarSize = p.theme, charts.NewBox(1, 8, 1, 6), 0.7
	option.StackSeries, option.CategoryAxis.Show = new(true), new(false)
	option.ValueAxis = []charts.ValueAxisOption{{Min: new(0.0), Max: new(roundedUp(top)), LabelCount: 3, LabelFontStyle: charts.FontStyle{FontSize: 9}}}
	if c.Unit == "ms" {
		option.ValueAxis[0].ValueFormatter = timeLabel
	}
	painter := charts.NewPainter(charts.PainterOptions{OutputFormat: charts.ChartOutputSVG, Width: 340, Height: 120})
	if err := painter.BarChart(option); err != nil {
		return "", err
	}
	picture, err := painter.Bytes()
	return p.classes.Replace(string(picture)), err
}

// roundedUp returns the top of an axis whose middle is a whole, round number too.
func roundedUp(top float64) float64 {
	step := math.Pow(10, math.Floor(math.Log10(max(1, top/2))))
	return 2 * step * max(1, math.Ceil(top/2/step))
}

func timeLabel(ms float64) string {
	switch {
	case ms == 0:
		return "0"
	case ms < 1000:
		return fmt.Sprintf("%.0f ms", ms)
	case ms < 600_000:
		return fmt.Sprintf("%.3g s", ms/1000)
	}
	return fmt.Sprintf("%.0f min", ms/60_000)
}
