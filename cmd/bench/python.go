package main

import (
	"context"
	"fmt"
	"path/filepath"
	"strconv"
)

const pythonPeerName = "dbt-python"

// pythonPeer is dbt with the libraries that Python models need.
func pythonPeer() *tool {
	return &tool{
		name: pythonPeerName, executable: "dbt", forgetful: true,
		note:         "xform runs its Python models in the same environment.",
		requirements: []string{"dbt-core>=1.11,<2", "dbt-duckdb", "pandas", "pyarrow"},
		packages:     []string{"dbt-core", "dbt-duckdb", "duckdb", "pandas"},
	}
}

func pythonWorkload(name string, generate func(sizes) *project) workload {
	return workload{name, generate, []step{
		{name: "cold", args: []string{"build"}, peers: []string{pythonPeerName}, fresh: true, prepare: sharePython, builds: true, works: allWork},
	}}
}

func pythonTargets() []target {
	faster := func(workload string, times float64) target {
		return target{work: "Python models", workload: workload, step: "cold", against: key{workload, "cold", pythonPeerName}, versus: "dbt", atLeast: times}
	}
	return []target{faster("python", 2), faster("python-frame", 1)}
}

// sharePython gives xform the peer's interpreter. Without the peer it uses python3.
func sharePython(_ context.Context, w *workspace, _ int) error {
	if len(w.rivals) == 0 {
		return nil
	}
	python := filepath.Join(filepath.Dir(w.rivals[0].tool.program), "python3")
	return writeFile(w.dir, "xform.yml", "python: {environment: "+strconv.Quote(python)+"}\n")
}

const pandasModel = `def model(dbt, session):
    orders = dbt.ref("%s").df()
    orders["amount_cents"] = orders["amount_cents"] + %d
    return orders[orders["id"] %% 97 != %[2]d]
`

// smallPythonModels has four chains of five models, each of which passes a small frame through pandas.
func smallPythonModels(sizes) *project {
	const chains, models = 4, 20
	p := newProject(fmt.Sprint(models, " models"))
	names := p.orderSeeds(chains, 1000)
	for i := range models {
		names = append(names, fmt.Sprint("step_", i))
		p.leaf = "models/" + names[chains+i] + ".py"
		p.files[p.leaf] = fmt.Sprintf(pandasModel, names[i], i)
	}
	return p
}

// largePythonFrame has one model that takes a table into pandas, and returns nearly all of it.
func largePythonFrame(s sizes) *project {
	rows := max(1, s.rows/2)
	p := newProject(fmt.Sprint(rows, " rows"))
	p.model("raw_orders", ordersSQL("i", 0, rows, rows))
	p.files["models/adjusted.py"] = fmt.Sprintf(pandasModel, "raw_orders", 1)
	return p
}
