package strategy

import "xform/compiler/graph"

// Aside plans what a full refresh would store, or one batch of it, into the scratch table that is
// the job's Target. With Extend the rows join those of earlier batches.
func Aside(job Job) Plan { return Screen(job, aside) }

func aside(job Job) Plan {
	query := job.batchOnly(job.Query)
	if !job.Extend {
		return Plan{{SQL: job.Syntax.CreateScratch(job.Target, query)}}
	}
	return job.stage(query, graph.SchemaAppend, func(rows batch) Plan { return Plan{job.insert(rows)} })
}
