package unchanged

// deltaVersion is the version of a Delta table that the whole run reads.
func (r *reading) deltaVersion(path string) string {
	r.rows = -1
	if lake := r.engine.Lake(); lake != nil {
		if table, err := lake.Open(r.ctx, path); err == nil && table.Exists() {
			return table.ID
		}
	}
	r.unknown("the Delta table %s cannot be checked", path)
	return ""
}

// Inputs covers the contents of all that the node reads, its own relation aside. It is empty
// where those are not known.
func (c *Case) Inputs() string {
	if c.reading.blind {
		return ""
	}
	inputs := map[string]string{}
	for name, version := range c.fact.Inputs {
		if name != c.reading.label(c.Node.Relation) {
			inputs[name] = version
		}
	}
	return combined(inputs)
}

// Volatile reports whether the node's query asks the clock, chance or the session.
func (c *Case) Volatile() bool {
	r := c.reading.newReading(c.reading.ctx, c.reading.conn, 0)
	r.scanWords(c.Query, nil, nil)
	return r.doubt != ""
}
