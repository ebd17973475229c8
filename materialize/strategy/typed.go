package strategy

import "xform/compiler/graph"

// typed goes on with a job whose expectations and generated columns are fit to run on its query.
func (j Job) typed(then func(Job) Plan) Plan {
	return Plan{{Ask: func(describe graph.Describe) (_ Plan, err error) {
		if j.Node, _, err = j.Node.Typed(nil, j.Query, describe); err != nil {
			return nil, err
		}
		return then(j), nil
	}}}
}

// typed returns c with its node's and its flow's expressions fit to run on its query.
func (c Changes) typed(describe graph.Describe) (_ Changes, err error) {
	flow := *c.Flow
	c.Node, flow.CDC, err = c.Node.Typed(flow.CDC, c.Query, describe)
	c.Flow = &flow
	return c, err
}
