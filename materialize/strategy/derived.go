package strategy

import "strings"

// Derived returns what stands after FROM for rows that a program made of those of a query, such that
// AcrossRows finds in it what it would have found in the query. together says that the program
// looked at several rows at once.
func Derived(rows, query string, together bool) string {
	if !strings.Contains(query, streamAlias) {
		return rows
	}
	if rows = MarkStream(rows); together || len(AcrossRows(query, nil)) > 0 {
		return "(select * from " + rows + " as derived qualify count(*) over () > 0)" // keeps every row
	}
	return rows
}
