package sparksql

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"xform/compiler/sqlscan"
)

// unit is a length of time in the field of an interval that holds it.
type unit struct {
	field  int // 0 for months, 1 for days, 2 for microseconds
	amount float64
}

func unitName(word string) string { return strings.TrimSuffix(strings.ToLower(word), "s") }

func unitOf(word string) (unit, bool) {
	u, found := map[string]unit{
		"year": {0, 12}, "month": {0, 1}, "week": {1, 7}, "day": {1, 1},
		"hour": {2, 3600e6}, "minute": {2, 60e6}, "second": {2, 1e6}, "millisecond": {2, 1e3}, "microsecond": {2, 1},
	}[unitName(word)]
	return u, found
}

func isUnit(token sqlscan.Token) bool {
	_, found := unitOf(token.Text)
	return found
}

// interval reads INTERVAL 1 DAY 2 HOURS, INTERVAL '1 day' or INTERVAL '1 02' DAY TO HOUR.
func (p *parser) interval() *expr {
	at := p.offset()
	p.expect("interval")
	var words []string // amounts and units in turn
	if p.peek(0).Kind == sqlscan.String && !isUnit(p.peek(1)) {
		words = strings.Fields(strings.TrimPrefix(strings.ToLower(p.stringValue()), "interval"))
	}
	for isUnit(p.peek(1)) && (p.seesNumber(0) || p.peek(0).Kind == sqlscan.String) || isOneOf(p.peek(0), "-", "+") && isUnit(p.peek(2)) && !p.peek(1).IsName() {
		negative := p.acceptOne("-", "+") == "-"
		amount := strings.TrimSpace(p.take().Value())
		if negative {
			amount = strings.TrimPrefix("-"+amount, "--")
		}
		if first := p.take().Text; p.accept("to") {
			words = append(words, p.rangeWords(at, amount, first, p.name())...)
		} else {
			words = append(words, amount, first)
		}
	}
	return p.intervalOf(at, words)
}

func (p *parser) rangeWords(at int, value, first, last string) []string {
	units := []string{"year", "month", "day", "hour", "minute", "second"}
	from, to := slices.Index(units, unitName(first)), slices.Index(units, unitName(last))
	amounts := strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune("+- :", r) })
	if from < 0 || to-from+1 != len(amounts) {
		p.stop(at, "'%s' is not an interval of %s TO %s", value, first, last)
	}
	var words []string
	for i, amount := range amounts {
		if strings.HasPrefix(value, "-") {
			amount = "-" + amount
		}
		words = append(words, amount, units[from+i])
	}
	return words
}

func (p *parser) intervalOf(at int, words []string) *expr {
	if len(words) == 0 || len(words)%2 != 0 {
		p.stop(at, "an interval is amounts and units, such as INTERVAL 2 HOURS")
	}
	var totals [3]float64
	var used [3]bool
	for pair := range slices.Chunk(words, 2) {
		amount, err := strconv.ParseFloat(pair[0], 64)
		u, found := unitOf(pair[1])
		if err != nil || !found || !(math.Abs(amount) < 1e15) || amount != math.Trunc(amount) && unitName(pair[1]) != "second" {
			p.stop(at, "%s %s is not an interval", pair[0], pair[1])
		}
		totals[u.field] += math.Round(amount * u.amount)
		used[u.field] = true
	}
	totals[2] /= 1e6
	var terms []string
	for field, name := range []string{"MONTH", "DAY", "SECOND"} {
		if used[field] {
			terms = append(terms, "INTERVAL '"+strconv.FormatFloat(totals[field], 'f', -1, 64)+"' "+name)
		}
	}
	k := daysKind
	if used[2] {
		k = intervalKind
	} else if !used[1] {
		k = monthsKind
	}
	label := cat("INTERVAL '", words[0], "' ", strings.ToUpper(unitName(words[1])))
	if len(words) > 2 {
		label = cat("INTERVAL '", strings.Join(words, " "), "'")
	}
	return derive(at, k, cat("(", strings.Join(terms, " + "), ")"), label)
}
