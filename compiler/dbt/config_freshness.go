package dbt

import (
	"slices"

	"xform/compiler/graph"
	"xform/compiler/value"
)

// modelFreshness checks a setting that only the manifest carries, and gives it dbt's form.
func (c configReader) modelFreshness() {
	if c.Kind != graph.Model || c.Settings.At("freshness") == nil {
		return
	}
	freshness, _ := value.AsDict(c.Settings.At("freshness"))
	given, found := freshness.Lookup("build_after")
	if !found {
		c.Settings.Set("freshness", nil) // as dbt drops it
		return
	}
	after, ok := value.AsDict(given)
	_, counted := after.At("count").(int)
	timed := counted && isPeriod(textOf(after.At("period"))) || after.At("count") == nil && after.At("period") == nil
	filled := value.NewDict("count", nil, "period", nil, "updates_on", "any")
	filled.Update(after)
	if !ok || !timed || !slices.Contains([]string{"any", "all"}, textOf(filled.At("updates_on"))) {
		c.f.report(c.errorf("freshness", "build_after takes a whole count with a period of minute, hour or day, and an updates_on of any or all").
			WithHint("write it as {count: 4, period: hour, updates_on: any}"))
		return
	}
	checked := value.NewDict()
	checked.Update(freshness)
	checked.Set("build_after", filled)
	c.Settings.Set("freshness", checked)
}

func isPeriod(text string) bool { return slices.Contains([]string{"minute", "hour", "day"}, text) }
