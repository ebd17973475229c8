package dbt

import "xform/compiler/graph"

func (c configReader) expectations() {
	if !c.has("expectations") {
		return
	}
	var err error
	c.Config.Expectations, err = graph.ReadExpectations(c.Settings.At("expectations"), "on_violation", c.posOf("expectations"))
	c.f.report(err)
}
