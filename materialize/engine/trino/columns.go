package trino

import (
	"fmt"
	"slices"
	"strings"

	"xform/compiler/graph"
	"xform/compiler/sqlscan"
)

// ListColumns names the schemas, since Trino would otherwise open every table of a catalog.
func (syntax) ListColumns(relations []graph.Relation) (queries []string) {
	var seen []graph.Relation
	for _, relation := range relations {
		schema := schemaOf(relation.Key())
		if slices.Contains(seen, schema) {
			continue
		}
		seen = append(seen, schema)
		queries = append(queries, fmt.Sprintf(`select c.table_catalog, c.table_schema, c.table_name, t.table_type = 'VIEW', r.comment, c.column_name, c.data_type, c.comment
			from %s.information_schema.columns as c
			join (select * from %[1]s.information_schema.tables where table_schema = %[3]s) as t on t.table_name = c.table_name
			left join (select * from system.metadata.table_comments where catalog_name = %[2]s and schema_name = %[3]s) as r on r.table_name = c.table_name
			where c.table_schema = %[3]s order by 3, c.ordinal_position`,
			sqlscan.QuoteName(schema.Database), sqlscan.QuoteString(schema.Database), sqlscan.QuoteString(strings.ToLower(schema.Schema))))
	}
	return queries
}
