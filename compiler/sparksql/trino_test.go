//go:build trino

package sparksql

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"xform/compiler/diag"
)

// TestTrinoResultsAreSparks runs each case on the cluster of `make test-trino`. Trino may refuse a
// case or reject its types, but it may not give another result or find a fault in the SQL's syntax.
func TestTrinoResultsAreSparks(t *testing.T) {
	port := os.Getenv("TRINO_PORT")
	if port == "" {
		t.Fatal("TRINO_PORT is not set; run `make test-trino`")
	}
	tables := map[string]string{}
	for _, table := range readCases(t, "testdata/tables.txt") {
		name, query, _ := strings.Cut(table.sql, ": ")
		tables[name] = query
	}
	for _, path := range caseFiles(t) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			cases, agreed := readCases(t, path), 0
			for _, c := range cases {
				queries := c.queries()
				query := queries[len(queries)-1]
				got, err := runOnTrino("http://127.0.0.1:"+port, query, tables)
				_, want, _ := strings.Cut(c.lenient, " | ")
				switch {
				case err == nil && got == want:
					agreed++
				case err == nil && !c.duckDBOnly, err != nil && isFault(err):
					t.Errorf("%s: %s\n got %s %v\nwant %s", c.place, query, got, err, want)
				default:
					t.Logf("%s: %s: %v", c.place, query, err)
				}
			}
			if agreed < len(slices.DeleteFunc(slices.Clone(cases), func(c recorded) bool { return c.duckDBOnly }))/4 {
				t.Errorf("only %d of %d cases run", agreed, len(cases))
			}
			t.Logf("%d of %d cases agree", agreed, len(cases))
		})
	}
}

func TestTrinoRefusesToDivideDecimals(t *testing.T) {
	url := "http://127.0.0.1:" + os.Getenv("TRINO_PORT")
	for quotient, want := range map[string]string{
		"d / 2": "", "i / d": "", "i * 100.0 / i": "", "try_divide(d, d)": "",
		"i / 2": "1.5", "d / x": "0.75", "x / d * 3": "4", "cast(d as double) / i": "0.5", "(i + rand() * 0) / 2": "1.5",
	} {
		got, err := runOnTrino(url, "select "+quotient+" from (select 1.5 d, 3 i, 2D x)", nil)
		if refused := err != nil && strings.Contains(err.Error(), "a DECIMAL is not divided"); got != want || refused != (want == "") {
			t.Errorf("%s gives %q, %v; want %q", quotient, got, err, want)
		}
	}
}

func isFault(err error) bool {
	return strings.Contains(err.Error(), "SYNTAX_ERROR") || strings.Contains(err.Error(), "not registered")
}

type trinoAnswer struct {
	NextURI string
	Columns []struct{ Type string }
	Data    [][]any
	Error   *struct{ ErrorName, Message string }
}

func runOnTrino(url, query string, tables map[string]string) (string, error) {
	parsed, err := ParseQuery(diag.Plain(query), Trino)
	if err != nil {
		return "", err
	}
	sql, err := parsed.Render(func(r Read) (string, error) {
		table, err := translate(nil, tables[r.Name[0]], Trino)
		return "(" + table + ")", err
	}, nil)
	if err != nil {
		return "", err
	}
	var lines []string
	for method, next := http.MethodPost, url+"/v1/statement"; next != ""; method = http.MethodGet {
		answer, err := askTrino(method, next, sql.Body)
		if err != nil {
			return "", err
		}
		for _, row := range answer.Data {
			cells := make([]string, len(row))
			for i, cell := range row {
				cells[i] = show(trinoValue(cell, answer.Columns[i].Type))
			}
			lines = append(lines, strings.Join(cells, ", "))
		}
		next, sql.Body = answer.NextURI, ""
	}
	if !strings.Contains(query, "ORDER BY") {
		slices.Sort(lines)
	}
	return strings.Join(lines, " | "), nil
}

func askTrino(method, url, body string) (answer trinoAnswer, err error) {
	request, _ := http.NewRequest(method, url, strings.NewReader(body))
	request.Header.Set("X-Trino-User", "test")
	request.Header.Set("X-Trino-Client-Capabilities", "PARAMETRIC_DATETIME")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return answer, err
	}
	defer response.Body.Close()
	decoder := json.NewDecoder(response.Body)
	decoder.UseNumber()
	if err = decoder.Decode(&answer); err == nil && answer.Error != nil {
		err = errors.New(answer.Error.ErrorName + ": " + answer.Error.Message)
	}
	return answer, err
}

// unquoted is text that show prints as it is.
type unquoted string

// trinoValue turns a cell of Trino's JSON into what DuckDB's driver would give.
func trinoValue(cell any, sqlType string) any {
	switch v := cell.(type) {
	case nil:
		return nil
	case []any:
		return mapped(v, func(element any) any { return trinoValue(element, strings.TrimPrefix(sqlType, "array(")) })
	case map[string]any:
		keyType, valueType, _ := strings.Cut(strings.TrimPrefix(sqlType, "map("), ", ")
		entries := map[string]any{}
		for key, value := range v {
			entries[show(trinoValue(key, keyType))] = trinoValue(value, valueType)
		}
		return entries
	}
	text := fmt.Sprint(cell)
	name, _, _ := strings.Cut(strings.TrimRight(strings.ToLower(sqlType), ")"), "(")
	switch name {
	case "varchar":
		return text
	case "varbinary":
		bytes, _ := base64.StdEncoding.DecodeString(text)
		return bytes
	case "real":
		number, _ := strconv.ParseFloat(text, 32)
		return number
	case "double", "decimal":
		if name == "decimal" && !strings.Contains(text, ".") {
			return unquoted(text)
		}
		number, _ := strconv.ParseFloat(text, 64)
		return number
	case "interval day to second":
		var days, hours, minutes, seconds float64
		_, _ = fmt.Sscanf(strings.TrimPrefix(text, "-"), "%f %f:%f:%f", &days, &hours, &minutes, &seconds)
		return unquoted(text[:strings.LastIndexByte(text, '-')+1] + show(((days*24+hours)*60+minutes)*60+seconds) + "s")
	}
	return unquoted(strings.TrimSuffix(strings.TrimSuffix(text, ".000000"), " 00:00:00"))
}
