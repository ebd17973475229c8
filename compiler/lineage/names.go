package lineage

import (
	"regexp"
	"slices"
	"strings"
)

// matches evaluates a condition on a column's name, in which a star or any name stands for it.
func matches(condition object, name string) (holds, decided bool) {
	kind, operands := condition.text("type"), condition.objects("children")
	if kind == "OPERATOR_NOT" || kind == "CONJUNCTION_AND" || kind == "CONJUNCTION_OR" {
		held := 0
		for _, operand := range operands {
			holds, decided := matches(operand, name)
			if !decided {
				return false, false
			}
			if holds {
				held++
			}
		}
		return kind == "OPERATOR_NOT" && held == 0 || kind == "CONJUNCTION_AND" && held == len(operands) || kind == "CONJUNCTION_OR" && held > 0, true
	}
	var texts []string
	for _, operand := range slices.Concat(operands, condition.objects("left"), condition.objects("right")) {
		text, ok := operand.constant()
		if class := operand.text("class"); class == "COLUMN_REF" || class == "STAR" {
			text, ok = name, true
		}
		if !ok {
			return false, false
		}
		texts = append(texts, text)
	}
	switch {
	case len(texts) < 2:
		return false, false
	case kind == "COMPARE_EQUAL" || kind == "COMPARE_IN":
		return slices.Contains(texts[1:], texts[0]), true
	case kind == "COMPARE_NOTEQUAL" || kind == "COMPARE_NOT_IN":
		return !slices.Contains(texts[1:], texts[0]), true
	case len(texts) > 2:
		return false, false
	}
	function, negated := strings.CutPrefix(condition.function(), "!")
	pattern, err := regexp.Compile(asPattern(function, texts[1]))
	if err != nil || pattern.String() == "" {
		return false, false
	}
	return pattern.MatchString(texts[0]) != negated, true
}

// asPattern returns the regular expression for a function of a text and operand, or "".
func asPattern(function, operand string) string {
	literal := regexp.QuoteMeta(operand)
	like := "(?s)^" + strings.NewReplacer("%", ".*", "_", ".").Replace(literal) + "$"
	switch function {
	case "~~":
		return like
	case "~~*":
		return "(?i)" + like
	case "starts_with", "prefix", "^@":
		return "^" + literal
	case "ends_with", "suffix":
		return literal + "$"
	case "contains":
		return literal
	case "regexp_matches":
		return operand
	case "regexp_full_match":
		return "^(?:" + operand + ")$"
	}
	return ""
}
