package sparksql

import (
	"regexp"
	"strings"
)

// timeField is a run of one letter in a Java date pattern.
type timeField struct {
	duckDB, trino string // the specifiers of strftime and of date_format
	shape         string // what Spark accepts when it parses; empty if it does not
}

func timeFieldOf(letters string) (timeField, bool) {
	f, found := map[string]timeField{
		"yyyy": {"%Y", "%Y", `\d{4}`}, "y": {"%Y", "%Y", `\d{4}`}, "yyy": {"%Y", "%Y", `\d{4}`}, "yy": {"%y", "%y", `\d\d`},
		"M": {"%-m", "%c", `\d\d?`}, "MM": {"%m", "%m", `\d\d`}, "MMM": {"%b", "%b", `[A-Za-z]{3}`}, "MMMM": {"%B", "%M", `[A-Za-z]+`},
		"d": {"%-d", "%e", `\d\d?`}, "dd": {"%d", "%d", `\d\d`},
		"D": {"%-j", "", `\d{1,3}`}, "DDD": {"%j", "%j", `\d{3}`},
		"H": {"%-H", "%k", `\d\d?`}, "HH": {"%H", "%H", `\d\d`},
		"h": {"%-I", "%l", `\d\d?`}, "hh": {"%I", "%h", `\d\d`},
		"m": {"%-M", "", `\d\d?`}, "mm": {"%M", "%i", `\d\d`},
		"s": {"%-S", "", `\d\d?`}, "ss": {"%S", "%s", `\d\d`},
		"a": {"%p", "%p", `[AaPp][Mm]`},
		"E": {"%a", "%a", ""}, "EE": {"%a", "%a", ""}, "EEE": {"%a", "%a", ""}, "EEEE": {"%A", "%W", ""},
	}[strings.ReplaceAll(letters, "L", "M")]
	return f, found
}

// patternPart is text, or a run of one letter.
type patternPart struct {
	text    string
	letters bool
}

func (p *parser) patternParts(pattern *expr) []patternPart {
	var parts []patternPart
	for rest := p.constantOf(pattern, "a date pattern"); rest != ""; {
		char, length := rest[0], 1
		switch {
		case strings.HasPrefix(rest, "''"):
			parts, length = append(parts, patternPart{text: "'"}), 2
		case char == '\'':
			quoted, after, closed := strings.Cut(rest[1:], "'")
			if !closed {
				p.stop(pattern.at, "a quote in this date pattern is never closed")
			}
			if length = len(quoted) + 2; strings.HasPrefix(after, "'") {
				quoted += "'"
			}
			parts = append(parts, patternPart{text: quoted})
		case char|0x20 >= 'a' && char|0x20 <= 'z' || strings.Contains("[]{}#", rest[:1]):
			length = len(rest) - len(strings.TrimLeft(rest, rest[:1]))
			parts = append(parts, patternPart{rest[:length], true})
		default:
			parts = append(parts, patternPart{text: rest[:1]})
		}
		rest = rest[length:]
	}
	return parts
}

func (p *parser) refusePattern(pattern *expr, letters string) {
	hint := "docs/spark-sql.md lists the letters; put other text in single quotes"
	if letters[0] == 'Y' {
		hint = "the year is yyyy"
	}
	p.fail(pattern.at, "%s in the date pattern %s is not supported", letters, pattern.value).WithHint("%s", hint)
}

func (f timeField) specifier(dialect Dialect) string {
	return [...]string{DuckDB: f.duckDB, Trino: f.trino}[dialect]
}

// utcText returns what a zone's letters print, since every timestamp is in UTC.
func utcText(letters string) string {
	return map[string]string{
		"X": "Z", "XX": "Z", "XXX": "Z", "ZZZZZ": "Z", "x": "+00", "xx": "+0000", "xxx": "+00:00",
		"Z": "+0000", "ZZ": "+0000", "ZZZ": "+0000", "z": "UTC", "zz": "UTC", "zzz": "UTC", "VV": "UTC",
	}[letters]
}

func (p *parser) formatTime(c *call) *expr {
	if len(c.args) != 2 {
		return nil
	}
	time := p.apply(c.at, "_timestamp", c.args[0])
	var pieces []*expr
	var format strings.Builder
	flush := func(computed ...*expr) {
		if format.Len() > 0 {
			pieces = append(pieces, p.apply(c.at, "_strftime", time, text(format.String())))
		}
		pieces = append(pieces, computed...)
		format.Reset()
	}
	for _, part := range p.patternParts(c.args[1]) {
		f, _ := timeFieldOf(part.text)
		switch {
		case !part.letters:
			format.WriteString(strings.ReplaceAll(part.text, "%", "%%"))
		case f.specifier(p.dialect) != "":
			format.WriteString(f.specifier(p.dialect))
		case utcText(part.text) != "":
			format.WriteString(utcText(part.text))
		case part.text[0] == 'S' && len(part.text) <= 9:
			flush(p.apply(c.at, "_fraction_digits", time, integer(len(part.text))))
		case p.library()["_pattern_"+part.text] != nil:
			flush(p.apply(c.at, "_pattern_"+part.text, time))
		default:
			p.refusePattern(c.args[1], part.text)
		}
	}
	flush()
	return p.apply(c.at, "concat", pieces...)
}

// parseTime translates _parse_time(text, pattern, try). The engines' parsers accept more than
// Spark's, so the text must also have the pattern's shape.
func (p *parser) parseTime(c *call) *expr {
	var format, shape strings.Builder
	century := false
	for _, part := range p.patternParts(c.args[1]) {
		f, _ := timeFieldOf(part.text)
		switch {
		case !part.letters:
			format.WriteString(strings.ReplaceAll(part.text, "%", "%%"))
			shape.WriteString(regexp.QuoteMeta(part.text))
			continue
		case part.text[0] == 'S' && len(part.text) <= 9:
			f = timeField{"%n", "%f", `\d` + strings.Repeat(`\d?`, len(part.text)-1)}
			if len(part.text) <= 6 {
				f.duckDB = "%f"
			}
		case strings.Contains("XxZ", part.text[:1]) && utcText(part.text) != "":
			f = timeField{"%z", "", `[+-]\d\d(:?\d\d)?`}
			c.args[0] = p.apply(c.at, "regexp_replace", c.args[0], text(`(\d ?)Z`), text("$1+00"))
		}
		if f.shape == "" || f.specifier(p.dialect) == "" || part.text == "yy" && p.dialect == Trino {
			p.refusePattern(c.args[1], part.text)
		}
		century = century || part.text == "yy"
		format.WriteString(f.specifier(p.dialect))
		shape.WriteString(f.shape)
	}
	if !strings.Contains(strings.ToLower(format.String()), "%y") && p.dialect == DuckDB {
		// DuckDB's default year is 1900, and Spark's is 1970.
		c.args[0] = p.apply(c.at, "concat", text("1970 "), c.args[0])
		return p.apply(c.at, "_strptime", c.args[0], text("%Y "+format.String()), text("1970 "+shape.String()), c.args[2])
	}
	time := p.apply(c.at, "_strptime", c.args[0], text(format.String()), text(shape.String()), c.args[2])
	if century {
		return p.apply(c.at, "_this_century", time)
	}
	return time
}

// refuseNumberFormat keeps a format such as '999D99' from being read as a date pattern.
func (p *parser) refuseNumberFormat(c *call) *expr {
	if len(c.args) == 2 && strings.ContainsAny(c.args[1].value, "09") && !c.args[0].matches("date|timestamp") {
		p.fail(c.at, "%s of a number is not supported", c.name).WithHint("use format_number or format_string")
		return null()
	}
	return nil
}
