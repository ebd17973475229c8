package jinja

import (
	"strings"

	"xform/compiler/value"
)

type comparison uint8

const (
	opEqual comparison = iota
	opNotEqual
	opLess
	opLessOrEqual
	opGreater
	opGreaterOrEqual
	opIn
	opNotIn
)

func comparisonOperator(text string) (comparison, bool) {
	switch text {
	case "==":
		return opEqual, true
	case "!=":
		return opNotEqual, true
	case "<":
		return opLess, true
	case "<=":
		return opLessOrEqual, true
	case ">":
		return opGreater, true
	case ">=":
		return opGreaterOrEqual, true
	case "in":
		return opIn, true
	}
	return opNotIn, text == "not"
}

func (s *state) compare(op comparison, a, b any) bool {
	switch op {
	case opEqual:
		return s.equal(a, b)
	case opNotEqual:
		return !s.equal(a, b)
	case opIn:
		return s.contains(b, a)
	case opNotIn:
		return !s.contains(b, a)
	case opGreater:
		op, a, b = opLess, b, a
	case opGreaterOrEqual:
		op, a, b = opLessOrEqual, b, a
	}
	if x, ok := asSet(a); ok {
		if y, ok := asSet(b); ok {
			s.spend(insertSteps * x.Len())
			return x.SubsetOf(y) && (op == opLessOrEqual || x.Len() < y.Len())
		}
	}
	order := s.order(a, b)
	return (order < 0 || order == 0 && op == opLessOrEqual) && !value.IsNaN(a) && !value.IsNaN(b)
}

func (s *state) equal(a, b any) bool {
	switch a := a.(type) {
	case string:
		s.spend(len(a) / copiedPerStep / 4)
	case *value.List:
		if b, ok := b.(*value.List); ok && len(a.Items) == len(b.Items) {
			s.spend(len(a.Items))
		}
	case *value.Dict:
		if b, ok := b.(*value.Dict); ok && a.Len() == b.Len() {
			s.spend(a.Len())
		}
	case dictView:
		if b, ok := b.(dictView); ok && a.kind == viewItems && b.kind == viewItems {
			return s.equal(a.dict, b.dict)
		}
	}
	return value.Equal(a, b)
}

func (s *state) order(a, b any) int {
	s.spend(itemSteps)
	order, err := value.Compare(a, b)
	if err != nil {
		s.mustBeDefined(a, b)
		message := problem("%s", err)
		if value.IsNumber(a) && isString(b) || isString(a) && value.IsNumber(b) {
			message.Hint = "make the string a number with '| int' or '| float'"
		}
		throw(message)
	}
	return order
}

func isString(v any) bool {
	_, ok := value.AsString(v)
	return ok
}

func (s *state) indexOf(items []any, wanted any) int {
	for i, item := range items {
		if value.Equal(item, wanted) {
			s.spend(i / 2)
			return i
		}
	}
	s.spend(len(items) / 2)
	return -1
}

func (s *state) contains(container, item any) bool {
	switch container := plain(container).(type) {
	case string:
		part, ok := value.AsString(item)
		if !ok {
			s.mustBeDefined(item)
			Raise("only a string can be in a string, not a value of type '%s'", value.TypeName(item))
		}
		s.spend(len(container) / copiedPerStep)
		return strings.Contains(container, part)
	case *value.List:
		return s.indexOf(container.Items, item) >= 0
	case value.Tuple:
		return s.indexOf(container, item) >= 0
	case *value.Dict:
		_, ok := container.Get(hashable(item))
		return ok
	case dictView:
		if container.kind == viewKeys {
			return s.contains(container.dict, item)
		}
	case value.Container:
		return container.Contains(plain(item))
	case value.Mapper:
		return s.contains(container.Mapping(), item)
	}
	if !IsIterable(container) {
		Raise("'in' cannot search a value of type '%s'", value.TypeName(container))
	}
	c := s.iterate(container)
	for candidate, ok := c.next(); ok; candidate, ok = c.next() {
		if value.Equal(candidate, item) {
			return true
		}
	}
	return false
}
