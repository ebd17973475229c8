package landing

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"time"
)

// FuzzJSON compares the parser with the standard library's.
func FuzzJSON(f *testing.F) {
	for _, text := range []string{`{"a":[1,-0.5e3,{"b":null}],"c":"\u00e9\n"}`, `{"a":01}`, `{"a":"\x"}`, `{"a":tru}`, `[1,]`, `"\ud800"`} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		p := jsonParser{data: []byte(text + "\n")}
		parsed := p.value(nil, 0) && p.peek() == 0 && p.at == len(p.data)
		lenient := strings.Contains(text, "Inf") || strings.Contains(text, "NaN") || len(text) > maxDepth
		if parsed != json.Valid([]byte(text)) && !lenient {
			t.Errorf("parsed: %t", parsed)
		}
		if parsed && !json.Valid(appendJSON(nil, p.nodes)) {
			t.Errorf("rewritten as %s", appendJSON(nil, p.nodes))
		}
	})
}

// FuzzRecords checks that whatever is read is encoded as valid JSON, under the types inferred.
func FuzzRecords(f *testing.F) {
	f.Add("a,b\n1,\"x\"\n2024-01-02,3,4\n", false)
	f.Add("{\"a\":{\"b\":[1]}}\n{oops\n[{\"a\":2}", true)
	f.Fuzz(func(t *testing.T, text string, isJSON bool) {
		o, err := newOptions(inputAt("/", settings{"format": map[bool]string{false: "csv", true: "json"}[isJSON], "mode": "permissive"}))
		must(t, err)
		var p part
		r, visit := o.surveyor(&p)
		r.start(&file{})
		if r.readContent(t.Context(), strings.NewReader(text), visit) != nil {
			return
		}
		e := encoder{options: o, columns: structOf(p.shape.inferFields(o, o.format)), indexes: map[*dataType]map[string]int{}}
		r.start(&file{})
		must(t, r.readContent(t.Context(), strings.NewReader(text), func(record *record) error { return e.encode(record, 0) }))
		for line := range bytes.Lines(e.out) {
			if !json.Valid(line) {
				t.Errorf("encoded as %s", line)
			}
		}
	})
}

func FuzzTypesAndTimes(f *testing.F) {
	f.Add(`STRUCT("a b" MAP(VARCHAR, DECIMAL(3,1))[])`, "2024-02-29T01:02:03.5+09:00")
	f.Add("dd/MM/yyyy['T'HH:mm:ss.SSS]", "2023-02-29")
	f.Fuzz(func(t *testing.T, spelled, value string) {
		parseType(spelled)
		format, _ := compileTimeFormat(spelled)
		format.parse([]byte(value), time.UTC)
		at, _, ok := parseISO([]byte(value), time.UTC)
		if want, err := time.Parse(time.RFC3339Nano, value); ok && err == nil && !at.Equal(want) {
			t.Errorf("got %s, want %s", at, want)
		}
	})
}
