package adapter

import (
	"strings"

	"xform/compiler/graph"
	"xform/compiler/value"
)

// unboundedSize is the length of Trino's varchar.
const unboundedSize = 1<<31 - 2

// classFor returns api.Column for a type of target.
func classFor(targetType string) columnClass { return columnClass{trino: targetType == "trino"} }

// of returns a field as the adapter of the class describes it.
func (class columnClass) of(field graph.Field) *column {
	if class.trino {
		return class.parse(strings.ToLower(field.Name), strings.ToLower(field.Type))
	}
	return &column{name: field.Name, dtype: field.Type}
}

// hasSize reports whether the numbers in a type's brackets are taken out of it.
func (class columnClass) hasSize(dtype string) bool {
	dtype = strings.ToLower(dtype)
	return !class.trino || dtype == "varchar" || dtype == "char" || dtype == "decimal"
}

func (class columnClass) typeLabels() *value.Dict {
	if class.trino {
		return value.NewDict("STRING", "VARCHAR", "FLOAT", "DOUBLE")
	}
	return value.NewDict("STRING", "TEXT")
}

func (c *column) isUnbounded() bool {
	return c.class.trino && c.isOneOf("varchar") && absent(c.charSize)
}

// convertedType returns the type of a query's column, which is given as dbt-duckdb spells it.
func (class columnClass) convertedType(dtype string) string {
	if !class.trino {
		return dtype
	}
	spelled := map[string]string{"text": "VARCHAR", "float8": "DOUBLE", "integer": "INTEGER", "date": "DATE", "timestamp without time zone": "TIMESTAMP"}
	if own, differs := spelled[dtype]; differs {
		return own
	}
	return dtype
}
