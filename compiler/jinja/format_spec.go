package jinja

import (
	"math/big"
	"strconv"
	"strings"
	"unicode/utf8"

	"xform/compiler/value"
)

// Formatter is a host object that reads the part after the colon in '{:...}'.format(object).
type Formatter interface {
	FormatSpec(spec string) string
}

// formatSpec is Python's format specification, which % formatting is translated to as well.
type formatSpec struct {
	fill      string
	align     byte
	sign      byte
	alternate bool
	width     int
	grouping  byte
	precision int // -1 if there is none
	verb      byte
}

// takeOneOf removes the first byte of text and returns it if it is among choices, or else returns 0.
func takeOneOf(text *string, choices string) byte {
	if *text == "" || strings.IndexByte(choices, (*text)[0]) < 0 {
		return 0
	}
	c := (*text)[0]
	*text = (*text)[1:]
	return c
}

func takeNumber(text *string) (n int) {
	for digit := takeOneOf(text, "0123456789"); digit != 0; digit = takeOneOf(text, "0123456789") {
		n = n*10 + int(digit-'0')
		CheckText(n)
	}
	return n
}

func parseFormatSpec(text string, number bool) formatSpec {
	const aligns = "<>^="
	spec, rest := formatSpec{precision: -1}, text
	if _, size := utf8.DecodeRuneInString(rest); size < len(rest) && strings.IndexByte(aligns, rest[size]) >= 0 {
		spec.fill, rest = rest[:size], rest[size:]
	}
	spec.align = takeOneOf(&rest, aligns)
	spec.sign = takeOneOf(&rest, "+- ")
	spec.alternate = takeOneOf(&rest, "#") != 0
	if takeOneOf(&rest, "0") != 0 && spec.fill == "" {
		if spec.fill = "0"; spec.align == 0 && number {
			spec.align = '='
		}
	}
	spec.width = takeNumber(&rest)
	spec.grouping = takeOneOf(&rest, ",_")
	if takeOneOf(&rest, ".") != 0 {
		spec.precision = takeNumber(&rest)
	}
	if spec.verb = takeOneOf(&rest, "sbcdoxXneEfFgG%"); rest != "" {
		Raise("'%s' is not a valid format specification", text)
	}
	return spec
}

// format is Python's format(v, spec).
func (s *state) format(v any, text string) string {
	if text == "" {
		return s.str(v)
	}
	if formatter, ok := v.(Formatter); ok {
		return formatter.FormatSpec(text)
	}
	spec := parseFormatSpec(text, value.IsNumber(v))
	if value.IsNumber(v) && spec.verb != 's' {
		return s.formatNumber(v, spec)
	}
	if !isString(v) || spec.verb != 0 && spec.verb != 's' {
		s.mustBeDefined(v)
		Raise("a value of type '%s' cannot be formatted as '%s'", value.TypeName(v), text)
	}
	return s.formatText(textOf(v), spec, '<')
}

func (s *state) formatText(text string, spec formatSpec, align byte) string {
	if spec.precision >= 0 {
		text = substring(text, 0, spec.precision)
	}
	return s.pad("", text, spec, align)
}

// pad fills the width. Only the alignment '=' puts the fill between prefix and text.
func (s *state) pad(prefix, text string, spec formatSpec, align byte) string {
	gap := shortfall(text, spec.width-len(prefix))
	if spec.fill == "" {
		spec.fill = " "
	}
	if spec.align != 0 {
		align = spec.align
	}
	before := 0
	switch align {
	case '=':
		return prefix + s.repeatText(spec.fill, gap) + text
	case '>':
		before = gap
	case '^':
		before = gap / 2
	}
	return s.repeatText(spec.fill, before) + prefix + text + s.repeatText(spec.fill, gap-before)
}

func (s *state) formatNumber(v any, spec formatSpec) string {
	s.spend(3*callSteps + max(0, spec.precision))
	var text, prefix string
	groupSize := 3
	n, whole := value.AsBigInt(v)
	switch integral := strings.IndexByte("bcdoxX", spec.verb) >= 0; {
	case integral && !whole:
		Raise("a value of type '%s' cannot be formatted as '%c'", value.TypeName(v), spec.verb)
	case spec.verb == 'c':
		return s.pad("", string(rune(n.Int64())), spec, '>')
	case whole && (integral || spec.verb == 0 || spec.verb == 'n'):
		if text, prefix = integerDigits(n, spec); strings.IndexByte("boxX", spec.verb) >= 0 {
			groupSize = 4
		}
	default:
		text = fractionDigits(v, spec)
	}
	if strings.IndexByte("XEFG", spec.verb) >= 0 {
		text = strings.ToUpper(text)
	}
	text, negative := strings.CutPrefix(text, "-")
	if negative {
		prefix = "-" + prefix
	} else if spec.sign == '+' || spec.sign == ' ' {
		prefix = string(spec.sign) + prefix
	}
	if spec.grouping != 0 {
		text = groupDigits(text, spec, groupSize, len(prefix))
	}
	return s.pad(prefix, text, spec, '>')
}

func integerDigits(n *big.Int, spec formatSpec) (digits, prefix string) {
	base := 10
	if i := strings.IndexByte("boxX", spec.verb); i >= 0 {
		if base = [...]int{2, 8, 16, 16}[i]; spec.alternate {
			prefix = "0" + string(spec.verb)
		}
	}
	digits = new(big.Int).Abs(n).Text(base)
	digits = strings.Repeat("0", shortfall(digits, spec.precision)) + digits
	if n.Sign() < 0 {
		digits = "-" + digits
	}
	return digits, prefix
}

func fractionDigits(v any, spec formatSpec) string {
	f, _ := value.AsFloat(v)
	exact, isDecimal := v.(value.Decimal)
	precision := spec.precision
	if precision < 0 {
		precision = 6
	}
	switch verb := spec.verb | 0x20; {
	case spec.verb == '%':
		spec.verb = 'f'
		return fractionDigits(f*100, spec) + "%"
	case !isFinite(f), spec.verb == 0 && spec.precision < 0:
		return value.Str(v)
	case verb == 'f' && isDecimal && spec.precision < 0:
		return exact.Fixed()
	case verb == 'f' && isDecimal:
		return exact.Round(min(precision, maxPlaces)).Fixed()
	case verb == 'f' || verb == 'e':
		return strconv.FormatFloat(f, verb, precision, 64)
	}
	return generalDigits(f, max(precision, 1), spec)
}

// generalDigits is the format 'g', and the one without a letter, which always shows a fraction.
func generalDigits(f float64, precision int, spec formatSpec) string {
	text, power, _ := strings.Cut(strconv.FormatFloat(f, 'e', precision-1, 64), "e")
	exponent, _ := strconv.Atoi(power)
	power = "e" + power
	if exponent >= -4 && (exponent < precision-1 || exponent < precision && spec.verb != 0) {
		text, power = strconv.FormatFloat(f, 'f', precision-1-exponent, 64), ""
	}
	if !spec.alternate && strings.Contains(text, ".") {
		text = strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	if spec.verb == 0 && power == "" && !strings.Contains(text, ".") {
		text += ".0"
	}
	return text + power
}

func groupDigits(text string, spec formatSpec, size, prefixSize int) string {
	end := len(text)
	if size == 3 {
		end -= len(strings.TrimLeft(text, "0123456789"))
	}
	digits, rest := text[:end], text[end:]
	if room := spec.width - prefixSize - len(rest); spec.fill == "0" && spec.align == '=' && room > 0 {
		// Padding zeros are grouped too.
		digits = strings.Repeat("0", shortfall(digits, room-(room-1)/(size+1))) + digits
	}
	var out strings.Builder
	for i := range len(digits) {
		if i > 0 && (len(digits)-i)%size == 0 {
			out.WriteByte(spec.grouping)
		}
		out.WriteByte(digits[i])
	}
	return out.String() + rest
}
