package landing

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"xform/compiler/graph"
)

// maxFields bounds the members that are inferred for one object.
const maxFields = 10_000

// kinds is a set of the kinds of value.
type kinds uint16

const (
	intKind  kinds = 1 << iota // of 32 bits
	longKind                   // of 64
	hugeKind                   // of 38 digits
	fractionKind
	exponentKind
	boolKind
	dateKind
	stampKind
	textKind
	objectKind
	arrayKind
	// loose marks a spelling that the engine's cast would refuse or read otherwise.
	loose

	wholeKinds  = intKind | longKind | hugeKind
	numberKinds = wholeKinds | fractionKind | exponentKind
	timeKinds   = dateKind | stampKind
)

func (k kinds) within(allowed kinds) bool { return k&^allowed == 0 }

// shape is what has been seen at one place in the records: enough to infer a type, and to tell
// whether the engine can read the values as a given one unaided.
type shape struct {
	name    string
	kinds   kinds
	digits  int // the most before a decimal point
	members []*shape
	byName  map[string]*shape
	element *shape
	// objects counts those seen here, and object is the last of its parent's that had this member.
	objects, object int
}

// classifyNumber returns the kind of a number and its digits before the point, or 0.
func classifyNumber(text []byte) (kind kinds, digits int) {
	at := 0
	count := func() int {
		start := at
		for at < len(text) && isDigit(text[at]) {
			at++
		}
		return at - start
	}
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		at++
	}
	if digits = count(); at == len(text) && digits > 0 {
		if digits < 10 {
			return intKind, digits
		}
		switch n, err := strconv.ParseInt(string(text), 10, 64); {
		case err == nil && n == int64(int32(n)):
			return intKind, digits
		case err == nil:
			return longKind, digits
		case digits <= 38:
			return hugeKind, digits
		}
		return 0, 0
	}
	places := 0
	if kind = fractionKind; at < len(text) && text[at] == '.' {
		at++
		if places = count(); places == 0 {
			kind |= loose
		}
	}
	if digits == 0 || digits > 38 {
		kind |= loose
	}
	if at < len(text) && text[at]|0x20 == 'e' {
		if _, err := strconv.ParseFloat(string(text), 64); err != nil || bytes.IndexByte(text, '_') >= 0 {
			return 0, 0
		}
		return exponentKind | kind&loose, digits
	}
	if at < len(text) || digits+places == 0 {
		return 0, 0
	}
	return kind, digits
}

// specialNumber returns the engine's spelling of NaN or an infinity, or "".
func specialNumber(text []byte) string {
	switch string(text) {
	case "NaN":
		return "nan"
	case "Inf", "+Inf", "Infinity", "+Infinity":
		return "inf"
	case "-Inf", "-Infinity":
		return "-inf"
	}
	return ""
}

func isBool(text []byte) bool {
	return len(text) <= 5 && (bytes.EqualFold(text, []byte("true")) || bytes.EqualFold(text, []byte("false")))
}

// isCode reports whether digits are spelled like a postal code or a phone number.
func isCode(text []byte, kind kinds, digits int) bool {
	return text[0] == '0' && digits > 1 || text[0] == '+' && digits > 6 && kind.within(wholeKinds)
}

// addCell notes a CSV cell or a partition's value. With codes, those are text and not numbers.
func (s *shape) addCell(o *options, text []byte, codes bool) {
	if text[0] <= ' ' || text[len(text)-1] <= ' ' {
		if s.kinds, text = s.kinds|loose, bytes.TrimSpace(text); len(text) == 0 {
			return
		}
	}
	kind, digits := classifyNumber(text)
	if kind == 0 || o.dateFormat != nil || o.stampFormat != nil {
		if _, timeKind, ok := o.parseTime(text); ok {
			s.kinds |= timeKind
			return
		}
	}
	switch {
	case kind != 0 && (!codes || !isCode(text, kind, digits)):
		s.kinds, s.digits = s.kinds|kind, max(s.digits, digits)
	case isBool(text):
		s.kinds |= boolKind
	case specialNumber(text) != "":
		s.kinds |= exponentKind | loose
	default:
		s.kinds |= textKind
	}
}

// member returns the shape of the member of that name, which is likely to be at position.
func (s *shape) member(name []byte, position int) *shape {
	if position < len(s.members) && s.members[position].name == string(name) {
		return s.members[position]
	}
	found := s.byName[string(name)]
	if found == nil {
		if found = (&shape{name: string(name)}); len(s.members) > maxFields {
			s.kinds |= loose
			return found
		}
		if s.byName == nil {
			s.byName = map[string]*shape{}
		}
		s.members, s.byName[found.name] = append(s.members, found), found
	}
	return found
}

// add notes the value that nodes starts with.
func (s *shape) add(o *options, nodes []node) {
	switch n := &nodes[0]; n.kind {
	case cellNode:
		if s.kinds&textKind == 0 {
			s.addCell(o, n.text, true)
		}
	case stringNode:
		if s.kinds&textKind == 0 {
			if _, kind, ok := o.parseTime(n.text[1 : len(n.text)-1]); ok {
				s.kinds |= kind
			} else {
				s.kinds |= textKind
			}
		}
	case numberNode:
		kind, digits := classifyNumber(n.text)
		if specialNumber(n.text) != "" || string(n.text) == "-0" {
			kind = exponentKind | loose
		}
		s.kinds, s.digits = s.kinds|cmp.Or(kind, textKind|exponentKind), max(s.digits, digits)
	case boolNode:
		s.kinds |= boolKind
	case objectNode:
		s.kinds, s.objects = s.kinds|objectKind, s.objects+1
		for at, position := 1, 0; at < n.size; at, position = at+nodes[at].size, position+1 {
			if nodes[at].kind == surplusNode {
				continue
			}
			member := s.member(nodes[at].key, position)
			if member.object == s.objects { // a repeated name
				s.kinds |= loose
			}
			member.object = s.objects
			member.add(o, nodes[at:])
		}
	case arrayNode:
		if s.kinds |= arrayKind; s.element == nil {
			s.element = &shape{}
		}
		for at := 1; at < n.size; at += nodes[at].size {
			s.element.add(o, nodes[at:])
		}
	}
}

// merge adds what another shape has seen.
func (s *shape) merge(other *shape) {
	s.kinds, s.digits = s.kinds|other.kinds, max(s.digits, other.digits)
	for position, member := range other.members {
		s.member([]byte(member.name), position).merge(member)
	}
	if other.element != nil {
		s.element = cmp.Or(s.element, &shape{})
		s.element.merge(other.element)
	}
}

// infer returns the type that Spark gives such values in a format.
func (s *shape) infer(o *options, format string) *dataType {
	switch k := s.kinds &^ loose; {
	case k == 0 || !o.inferTypes:
	case k == intKind && format != jsonFormat:
		return simple("INTEGER")
	case k.within(intKind | longKind):
		return simple("BIGINT")
	case k.within(wholeKinds):
		return parseType("DECIMAL(38,0)")
	case k.within(numberKinds):
		return simple("DOUBLE")
	case k == boolKind:
		return simple("BOOLEAN")
	case k == dateKind && format != jsonFormat:
		return simple("DATE")
	case k.within(timeKinds) && (format != jsonFormat || o.inferTimes):
		return simple("TIMESTAMP")
	case k == arrayKind:
		return listOf(s.element.infer(o, format))
	case k == objectKind && len(s.members) <= maxFields:
		if fields := s.inferFields(o, format); len(fields) > 0 {
			return structOf(fields)
		}
	}
	return simple("VARCHAR")
}

// inferFields gives each member a type. Of names that differ only in case, the first seen wins.
func (s *shape) inferFields(o *options, format string) (fields []field) {
	seen := map[string]int{}
	for _, member := range s.members {
		name := graph.FoldName(member.name)
		if at, repeated := seen[name]; repeated && o.caseless {
			fields[at].dataType = merged(fields[at].dataType, member.infer(o, format))
		} else if !repeated && name != "" && !strings.Contains(name, "\x00") {
			seen[name], fields = len(fields), append(fields, field{member.name, member.infer(o, format)})
		}
	}
	if format == jsonFormat {
		slices.SortFunc(fields, func(a, b field) int { return strings.Compare(a.name, b.name) })
	}
	return fields
}

// fits reports whether the engine reads every value seen as the encoder would, given its type.
func (s *shape) fits(o *options, t *dataType) bool {
	switch k := s.kinds; t.base {
	case "VARCHAR":
		return o.format == csvFormat || k.within(textKind|timeKinds|boolKind|intKind|longKind|loose)
	case "TINYINT", "SMALLINT":
		return k.within(intKind) && s.digits <= t.bits()/4
	case "INTEGER":
		return k.within(intKind)
	case "BIGINT":
		return k.within(intKind | longKind)
	case "DOUBLE":
		return k.within(numberKinds)
	case "FLOAT":
		return k.within(wholeKinds | fractionKind)
	case "DECIMAL": // rounding may add a digit, and the engine reads a JSON fraction as a double
		return k.within(wholeKinds) && s.digits <= t.precision-t.scale ||
			k.within(wholeKinds|fractionKind) && s.digits < t.precision-t.scale && o.format == csvFormat
	case "BOOLEAN":
		return k.within(boolKind)
	case "DATE":
		return k.within(dateKind)
	case "TIMESTAMP":
		return k.within(timeKinds) && o.zone == time.UTC
	case "LIST":
		return k == 0 || k == arrayKind && s.element.fits(o, t.element)
	case "STRUCT":
		return k.within(objectKind) && !slices.ContainsFunc(s.members, func(member *shape) bool {
			at := find(t.fields, member.name)
			if at < 0 {
				return o.rescued != ""
			}
			return t.fields[at].name != member.name || !member.fits(o, t.fields[at].dataType)
		})
	}
	return s.kinds == 0
}

func (s *shape) checkWidth() error {
	if len(s.members) > maxFields {
		return fmt.Errorf("the files have more than the limit of %d columns", maxFields)
	}
	return nil
}
