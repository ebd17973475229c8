package graph

import (
	"cmp"
	"slices"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/sqlscan"
	"xform/compiler/value"
)

// ReadExpectations reads the setting `expectations`, which stands at pos: a list of mappings with
// name, expect and the action under actionKey.
func ReadExpectations(setting any, actionKey string, pos diag.Pos) ([]Expectation, error) {
	if setting == nil {
		return nil, nil
	}
	keys, actions := []string{"name", "expect", actionKey}, []string{"warn", "drop", "fail", "quarantine"}
	var errs diag.List
	misshapen := func(what any) {
		errs.Add(diag.Errorf(pos, "expectations must be a list in which each has the texts name and expect, not %s", value.Repr(what)).
			WithHint(`write [{"name": "paid", "expect": "amount > 0", "%s": "drop"}]`, actionKey))
	}
	list, isList := value.AsSlice(setting)
	if !isList {
		misshapen(setting)
		return nil, errs.Err()
	}
	var all []Expectation
	for _, item := range list {
		fields, _ := value.AsDict(item)
		for _, key := range fields.Keys() {
			if key := value.Str(key); !slices.Contains(keys, key) {
				errs.Add(diag.Errorf(pos, "an expectation has no key '%s'", key).WithHint("the keys are %s", strings.Join(keys, ", ")).WithSuggestion(key, keys))
			}
		}
		name, _ := value.AsString(fields.At("name"))
		condition, _ := value.AsString(fields.At("expect"))
		action := strings.ToLower(value.Str(cmp.Or[any](fields.At(actionKey), actions[0])))
		if name == "" || condition == "" {
			misshapen(item)
			continue
		}
		text := textAfter(condition, pos)
		if !slices.Contains(actions, action) {
			errs.Add(text.ErrorAt(0, "%s cannot be '%s'", actionKey, action).WithHint("choose one of: %s", strings.Join(actions, ", ")))
		}
		at, _ := text.Locate(0)
		all = append(all, Expectation{Name: name, Condition: RowExpression{Text: text}, Action: ExpectAction(action), Pos: at})
	}
	errs.Add(CheckExpectations(all))
	return all, errs.Err()
}

// textAfter places a setting's text where it is spelled out after pos, or else at pos.
func textAfter(text string, pos diag.Pos) diag.Text {
	if pos.Known() && pos.Offset < len(pos.File.Text) {
		if at := strings.Index(pos.File.Text[pos.Offset:], text); at >= 0 {
			return diag.Copied(text, pos.Add(at))
		}
	}
	return diag.Generated(text, pos)
}

// CheckExpectations refuses a name that a node uses twice, and a condition that is not one
// expression over the row alone.
func CheckExpectations(all []Expectation) error {
	var errs diag.List
	named := make(map[string]diag.Pos, len(all))
	for _, e := range all {
		if first, taken := named[FoldName(e.Name)]; taken {
			errs.Add(diag.Errorf(e.Pos, "two expectations are named '%s'", e.Name).WithNote(first, "the other is").WithHint("rename one of them"))
		}
		named[FoldName(e.Name)] = e.Pos
		depth, tokens, whole := 0, 0, true
		for token := range sqlscan.Tokens(e.Condition.Body) {
			tokens, depth = tokens+1, depth+token.Nesting()
			whole = whole && depth >= 0 && !token.Is(";") && (depth > 0 || !token.Is(","))
		}
		switch {
		case !whole || depth != 0 || tokens == 0:
			errs.Add(diag.Errorf(e.Pos, "the expectation '%s' is not one condition", e.Name).WithHint("check its brackets and quotes"))
		case len(sqlscan.Sources("select "+e.Condition.Body)) > 0:
			errs.Add(diag.Errorf(e.Pos, "the expectation '%s' reads a table", e.Name).WithHint("join that table in the query, and test the joined column"))
		}
	}
	return errs.Err()
}

// ExpectationsSetting is the reverse of ReadExpectations, under dbt's keys.
func ExpectationsSetting(all []Expectation) *value.List {
	items := make([]any, len(all))
	for i, e := range all {
		items[i] = value.NewDict("name", e.Name, "expect", e.Condition.Body, "on_violation", string(e.Action))
	}
	return value.NewList(items...)
}
