package project

import (
	"os"
	"strconv"
	"time"

	"xform/compiler/diag"
)

// PythonVariable names the environment variable that overrides the setting python.environment.
const PythonVariable = "XFORM_PYTHON"

// Python is how the project's Python code runs.
type Python struct {
	// Environment is an interpreter's name or path, or the folder of a virtual environment.
	Environment string
	Pos         diag.Pos
	// Timeout bounds each model.
	Timeout time.Duration
}

func (p *Project) readPython(r *reader) {
	p.Python = Python{Environment: "python3", Timeout: time.Hour}
	for _, entry := range r.entries(r.setting(p.Root, "python")) {
		switch entry.Key {
		case "environment":
			p.Python.Environment, p.Python.Pos = r.text(entry.Value), entry.Value.Pos()
		case "timeout":
			var ok bool
			if p.Python.Timeout, ok = ParseTimeout(r.text(entry.Value)); !ok {
				r.fail(entry.Value.Pos(), "timeout must be a number of seconds, or a duration such as 90s or 2h")
			}
		default:
			r.fail(entry.Pos(), "python has no setting '%s'", entry.Key).hint("its settings are environment and timeout")
		}
	}
	if named := os.Getenv(PythonVariable); named != "" {
		p.Python.Environment, p.Python.Pos = named, diag.Pos{}
	}
}

// ParseTimeout reads a positive number of seconds, or a duration with its unit.
func ParseTimeout(text string) (time.Duration, bool) {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	limit, err := time.ParseDuration(text)
	return limit, err == nil && limit > 0
}
