package graph

import (
	"strings"
	"testing"

	"xform/compiler/diag"
	"xform/compiler/value"
)

func TestReadExpectationsRefusesWhatIsNoRule(t *testing.T) {
	for setting, want := range map[string]string{
		`"a > 0"`:         "must be a list",
		`["a > 0"]`:       "must be a list",
		`[{"name": "a"}]`: "must be a list",
		`[{"name": "a", "expect": "a", "on_violaton": "drop"}]`:                                        "did you mean 'on_violation'",
		`[{"name": "a", "expect": "a", "on_violation": "skip"}]`:                                       "on_violation cannot be 'skip'",
		`[{"name": "a", "expect": "a"}, {"name": "A", "expect": "b"}]`:                                 "two expectations are named 'A'",
		`[{"name": "a", "expect": "a) or (true"}]`:                                                     "is not one condition",
		`[{"name": "a", "expect": "a; select 1"}]`:                                                     "is not one condition",
		`[{"name": "a", "expect": "a in (select a from t)"}]`:                                          "reads a table",
		`[{"name": "a", "expect": "extract(year from a) is distinct from b", "on_violation": "DROP"}]`: "",
	} {
		parsed, err := value.ParseJSON([]byte(setting))
		if err != nil {
			t.Fatal(err)
		}
		_, err = ReadExpectations(parsed, "on_violation", diag.Pos{})
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", setting, err, want)
		}
	}
}
