package sparksql

// hashed translates hash and xxhash64. Each value's hash is the seed of the next, and NULL leaves it as it is.
func (p *parser) hashed(c *call) *expr {
	if len(c.args) == 0 {
		return nil
	}
	state := p.apply(c.at, "_hash_seed")
	for _, e := range c.args {
		state = p.addToHash("_"+c.name, state, e)
	}
	return p.apply(c.at, "_"+c.name+"_signed", state)
}

func hashState() *dataType { return &dataType{kind: intKind, sql: "UHUGEINT"} }

// addToHash uses the steps of library/duckdb/hashes.txt whose names start with algorithm.
func (p *parser) addToHash(algorithm string, seed, e *expr) *expr {
	t := p.typeOf(e)
	step := func(width string, value *expr) *expr {
		return p.apply(e.at, "_or_seed", seed, p.function(e.at, hashState(), func(seed *expr) *expr {
			return p.apply(e.at, algorithm+width, seed, p.apply(e.at, "_hash_input", value, text(width)))
		}))
	}
	switch {
	case t.kind == nullKind, t.kind == unknownKind && t.sql == "":
		return seed
	case t.kind == structKind:
		for i := range t.fields {
			seed = p.addToHash(algorithm, seed, p.fieldAt(e, i))
		}
		return seed
	case t.kind == arrayKind:
		fold := p.functionOf(e.at, []*dataType{hashState(), t.part(0)}, func(both []*expr) *expr { return p.addToHash(algorithm, both[0], both[1]) })
		return p.apply(e.at, "_hash_elements", e, seed, fold)
	case t.kind == stringKind, t.kind == binaryKind:
		return step("_bytes", e)
	case t.kind == decimalKind && t.precision <= narrowPrecision:
		return step("_long", p.unscaled(e, t))
	case t.kind == decimalKind:
		return step("_bytes", p.apply(e.at, "_shortest_bytes", p.unscaled(e, t)))
	case t.label == "BIGINT", t.label == "DOUBLE", t.kind == timestampKind:
		return step("_long", e)
	case e.matches("bool|int|double|date"):
		return step("_int", e)
	}
	p.fail(e.at, "a value of the type %s cannot be hashed", t.label).WithHint("cast it to STRING")
	return seed
}
