package value_test

import (
	"encoding/json"
	"flag"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"xform/compiler/value"
)

func TestMain(m *testing.M) {
	// A fixed seed, unless the command line gives another.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

func TestDictKeepsItsOrderThroughChanges(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		dict, order, values := value.NewDict(), []any{}, map[any]any{}
		for step := range 200 {
			n := rapid.IntRange(0, 40).Draw(t, "key")
			var key any = strconv.Itoa(n)
			if n > 35 {
				key = n
			}
			if rapid.Bool().Draw(t, "delete") {
				dict.Delete(key)
				delete(values, key)
				order = slices.DeleteFunc(order, func(k any) bool { return k == key })
			} else if dict.Set(key, step); values[key] == nil {
				order, values[key] = append(order, key), step
			} else {
				values[key] = step
			}
			if got, _ := dict.Copy().Get(key); got != values[key] || dict.Len() != len(order) || !slices.Equal(dict.Keys(), order) {
				t.Fatalf("got %s, want the keys %v", value.Repr(dict), order)
			}
		}
	})
}

func TestNilDictIsEmpty(t *testing.T) {
	var dict *value.Dict
	if _, ok := dict.Get(1); ok || dict.At("a") != nil || dict.Copy().Len() != 0 || value.Repr(dict) != "{}" {
		t.Error("a nil dict must read as an empty one")
	}
}

func TestJSONReadsBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		items := value.NewList(rapid.String().Draw(t, "text"), rapid.Int().Draw(t, "int"), rapid.Float64().Draw(t, "float"), nil, true)
		v := value.NewDict(rapid.String().Draw(t, "key"), items)
		ascii, err := value.Dumps(v, value.DumpOptions{Pretty: true})
		if err != nil {
			t.Fatal(err)
		}
		for _, data := range [][]byte{value.AppendJSON(nil, v), []byte(ascii)} {
			if got, err := value.ParseJSON(data); err != nil || !json.Valid(data) || value.Repr(got) != value.Repr(v) {
				t.Fatalf("%s became %s, %v", data, value.Repr(got), err)
			}
		}
	})
}

func TestAppendJSONNeverFails(t *testing.T) {
	got := string(value.AppendJSON(nil, value.NewDict(1, math.NaN(), nil, "\xff", "f", func() {})))
	if want := `{"1":null,"null":"\ufffd","f":"<object>"}`; got != want {
		t.Errorf("got %s", got)
	}
}

func TestParseJSONRejects(t *testing.T) {
	for _, text := range []string{"", "[1,]", `{"a"}`, `"\u12`, `"\`, "1.", "-", "1 2", strings.Repeat("[", 100_000)} {
		if v, err := value.ParseJSON([]byte(text)); err == nil {
			t.Errorf("%q gave %s", text, value.Repr(v))
		}
	}
}

func TestCyclesEnd(t *testing.T) {
	list := value.NewList()
	list.Items = append(list.Items, list, value.NewDict("again", list))
	if got := value.Repr(list); got != "[[...], {'again': [...]}]" {
		t.Errorf("got %s", got)
	}
	if got := string(value.AppendJSON(nil, list)); got != `[null,{"again":null}]` {
		t.Errorf("got %s", got)
	}
	if copied := value.DeepCopy(list); copied == any(list) || !value.Equal(copied, list) {
		t.Error("a copy must be a new, equal list")
	}
}

func TestDecimalPrintsAsPython(t *testing.T) {
	for text, want := range map[string]string{
		"1.50": "1.50", "-.05": "-0.05", "0.000": "0.000", "1e3": "1E+3", "0.00000012": "1.2E-7", "0.00000000": "0E-8",
	} {
		if d, err := value.ParseDecimal(text); err != nil || d.String() != want {
			t.Errorf("%s: got %s, %v", text, d, err)
		}
	}
	for _, text := range []string{"", "NaN", "1e", ".-1", "1e99999999"} {
		if d, err := value.ParseDecimal(text); err == nil {
			t.Errorf("%q gave %s", text, d)
		}
	}
}

func BenchmarkAppendJSON(b *testing.B) {
	nodes := value.NewDict()
	for i := range 1000 {
		config := value.NewDict("enabled", true, "materialized", "table", "tags", value.NewList("a", "b"), "alias", nil)
		nodes.Set("model.shop."+strconv.Itoa(i), value.NewDict("config", config, "raw_code", strings.Repeat("select a, b from t\n", 20)))
	}
	var buf []byte
	for b.Loop() {
		buf = value.AppendJSON(buf[:0], nodes)
	}
	b.SetBytes(int64(len(buf)))
}
