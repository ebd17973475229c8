package pylib

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"xform/compiler/jinja"
	"xform/compiler/value"
)

type momentKind string

const (
	kindDate     momentKind = "date"
	kindDateTime momentKind = "datetime"
	kindTime     momentKind = "time"
)

// moment is datetime.date, datetime.datetime or datetime.time.
type moment struct {
	kind momentKind
	wall time.Time // what the clock shows, held as if in UTC
	zone *zone     // nil if naive
}

// fields are the parts of a moment, in the order of fieldNames.
type fields [7]int

func fieldNames() []string {
	return []string{"year", "month", "day", "hour", "minute", "second", "microsecond"}
}

// blankFields are what Python assumes for the parts that a moment lacks.
func blankFields() fields { return fields{1900, 1, 1} }

func fieldsOf(t time.Time) fields {
	return fields{t.Year(), int(t.Month()), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond() / 1000}
}

// span returns which fields the kind has.
func (k momentKind) span() (first, end int) {
	switch k {
	case kindDate:
		return 0, 3
	case kindTime:
		return 3, 7
	}
	return 0, 7
}

// of returns a moment with the fields that the kind has.
func (k momentKind) of(given fields, z *zone) moment {
	f := blankFields()
	first, end := k.span()
	copy(f[first:end], given[first:end])
	if k == kindDate {
		z = nil
	}
	return moment{k, time.Date(f[0], time.Month(f[1]), f[2], f[3], f[4], f[5], f[6]*1000, time.UTC), z}
}

func within(name string, n, lowest, highest int) int {
	if n < lowest || n > highest {
		jinja.Raise("the %s must be from %d to %d, not %d", name, lowest, highest, n)
	}
	return n
}

// checked is of for fields that may be out of range.
func (k momentKind) checked(f fields, z *zone) moment {
	lastDay := time.Date(f[0], time.Month(f[1])+1, 0, 0, 0, 0, 0, time.UTC).Day()
	lowest, highest := fields{1, 1, 1}, fields{9999, 12, lastDay, 23, 59, 59, 999_999}
	for i, name := range fieldNames() {
		within(name, f[i], lowest[i], highest[i])
	}
	return k.of(f, z)
}

// DateTime returns t as Python's datetime: with t's offset if aware, and otherwise naive.
func DateTime(t time.Time, aware bool) any {
	if !aware {
		return kindDateTime.of(fieldsOf(t), nil)
	}
	_, offset := t.Zone()
	return kindDateTime.of(fieldsOf(t), fixedZone(offset))
}

// Date returns the day of t as Python's date.
func Date(t time.Time) any { return kindDate.of(fieldsOf(t), nil) }

// TimeOfDay returns the clock of t as Python's time.
func TimeOfDay(t time.Time) any { return kindTime.of(fieldsOf(t), nil) }

// instant returns the moment in UTC, taking a naive one as UTC already.
func (m moment) instant() time.Time {
	if m.zone == nil {
		return m.wall
	}
	return m.wall.Add(-m.zone.duration())
}

// localInstant is instant that takes a naive moment as the machine's time.
func (m moment) localInstant() time.Time {
	if m.zone == nil {
		m.zone = (&zone{rules: time.Local}).forWall(m.wall, true)
	}
	return m.instant()
}

// momentAt returns what a clock in z shows at an instant. A nil z gives the machine's time, naive.
func momentAt(instant time.Time, z *zone) moment {
	if z == nil {
		return kindDateTime.checked(fieldsOf(instant.Local()), nil)
	}
	z = z.at(instant)
	return kindDateTime.checked(fieldsOf(instant.UTC().Add(z.duration())), z)
}

func (m moment) in(z *zone) moment {
	if z == nil {
		z = localZone(m.localInstant())
	}
	return momentAt(m.localInstant(), z)
}

func momentArgument(a jinja.Args, i int, kind momentKind) moment {
	m, ok := a.At(i).(moment)
	if !ok || m.kind != kind && (kind != kindDate || m.kind != kindDateTime) {
		a.Reject(a.At(i), "a "+string(kind))
	}
	return m
}

// zoneArgument returns nil for None, and fallback if the argument was not given.
func zoneArgument(a jinja.Args, i int, fallback *zone) *zone {
	given := a.Or(i, fallback)
	z, ok := given.(*zone)
	if !ok && given != nil {
		a.Reject(given, "a time zone")
	}
	return z
}

func (m moment) TypeName() string { return string(m.kind) }

func (m moment) HashKey() any { return [3]any{m.kind, m.zone == nil, m.instant().UnixMicro()} }

func (m moment) comparesWith(other any) (moment, bool) {
	n, ok := other.(moment)
	return n, ok && n.kind == m.kind && (n.zone == nil) == (m.zone == nil)
}

func (m moment) Compare(other any) (int, bool) {
	n, ok := m.comparesWith(other)
	return m.instant().Compare(n.instant()), ok
}

func (m moment) Operate(op string, other any, reversed bool) (any, bool) {
	if m.kind == kindTime {
		return nil, false
	}
	if d, ok := other.(timedelta); ok && (op == "+" || op == "-" && !reversed) {
		if days, _, _ := d.parts(); m.kind == kindDate {
			d = timedelta(days) * day
		}
		if op == "-" {
			d = -d
		}
		return m.kind.checked(fieldsOf(time.UnixMicro(m.wall.UnixMicro()+int64(d)).UTC()), m.zone), true
	}
	n, ok := m.comparesWith(other)
	if !ok && n.kind == m.kind && op == "-" {
		jinja.Raise("cannot subtract a datetime with a time zone and one without")
	}
	return timedelta(m.instant().UnixMicro() - n.instant().UnixMicro()), ok && op == "-"
}

func (m moment) String() string { return m.isoFormat(" ", "auto") }

func (m moment) FormatSpec(spec string) string { return m.strftime(spec) }

func (m moment) isoFormat(separator, precision string) string {
	date := m.wall.Format(time.DateOnly)
	if m.kind == kindDate {
		return date
	}
	if precision == "auto" {
		if precision = "seconds"; m.wall.Nanosecond() != 0 {
			precision = "microseconds"
		}
	}
	i := slices.Index([]string{"hours", "minutes", "seconds", "milliseconds", "microseconds"}, precision)
	if i < 0 {
		jinja.Raise("'%s' is not a valid timespec", precision)
	}
	clock := m.wall.Format("15:04:05.000000")[:[...]int{2, 5, 8, 12, 15}[i]]
	if m.zone != nil {
		clock += formatOffset(m.zone.offset, ":")
	}
	if m.kind == kindTime {
		return clock
	}
	return date + separator + clock
}

func (m moment) Repr() string {
	f := fieldsOf(m.wall)
	first, end := m.kind.span()
	for end > 5 && f[end-1] == 0 {
		end--
	}
	var parts []string
	for _, field := range f[first:end] {
		parts = append(parts, value.Str(field))
	}
	if m.zone != nil {
		parts = append(parts, "tzinfo="+m.zone.Repr())
	}
	return fmt.Sprintf("datetime.%s(%s)", m.kind, strings.Join(parts, ", "))
}

func (m moment) Attr(name string) (any, bool) {
	first, end := m.kind.span()
	if i := slices.Index(fieldNames(), name); i >= first && i < end {
		return fieldsOf(m.wall)[i], true
	}
	switch name {
	case "strftime":
		return builtin(func(a jinja.Args) any {
			format := a.Accept("format").Str(0)
			a.Spend(5 * len(format))
			return m.strftime(format)
		}), true
	case "replace":
		return builtin(func(a jinja.Args) any { return m.kind.build(a, m, false) }), true
	case "isoformat":
		return builtin(func(a jinja.Args) any {
			if m.kind == kindDateTime {
				a = a.Accept("sep?", "timespec?")
				return m.isoFormat(a.StrOr(0, "T"), a.StrOr(1, "auto"))
			}
			return m.isoFormat("", a.Accept("timespec?").StrOr(0, "auto"))
		}), true
	case "utcoffset", "tzname", "dst":
		return constantMethod(m.zone.describe(name)), m.kind != kindDate
	case "tzinfo":
		if m.zone == nil {
			return nil, m.kind != kindDate
		}
		return m.zone, true
	}
	if member := m.calendarMember(name); member != nil && m.kind != kindTime {
		return member, true
	}
	if member := m.dateTimeMember(name); member != nil && m.kind == kindDateTime {
		return member, true
	}
	return found(m.kind.classMember(name))
}

// weekday counts from Monday as 0.
func (m moment) weekday() int { return (int(m.wall.Weekday()) + 6) % 7 }

// epochOrdinal is the ordinal of 1970-01-01.
const epochOrdinal = 719_163

func (m moment) calendarMember(name string) any {
	switch name {
	case "weekday":
		return constantMethod(m.weekday())
	case "isoweekday":
		return constantMethod(m.weekday() + 1)
	case "isocalendar":
		year, week := m.wall.ISOWeek()
		return constantMethod(&record{"datetime.IsoCalendarDate", "year week weekday", value.Tuple{year, week, m.weekday() + 1}})
	case "timetuple":
		f := fieldsOf(m.wall)
		return constantMethod(&record{
			"time.struct_time", "tm_year tm_mon tm_mday tm_hour tm_min tm_sec tm_wday tm_yday tm_isdst",
			value.Tuple{f[0], f[1], f[2], f[3], f[4], f[5], m.weekday(), m.wall.YearDay(), -1},
		})
	case "toordinal":
		days, _, _ := timedelta(m.wall.UnixMicro()).parts()
		return constantMethod(epochOrdinal + days)
	case "ctime":
		return constantMethod(m.wall.Format(time.ANSIC))
	}
	return nil
}

func (m moment) dateTimeMember(name string) any {
	switch name {
	case "date":
		return constantMethod(Date(m.wall))
	case "time":
		return constantMethod(TimeOfDay(m.wall))
	case "timetz":
		return constantMethod(kindTime.of(fieldsOf(m.wall), m.zone))
	case "timestamp":
		return constantMethod(float64(m.localInstant().UnixMicro()) / float64(second))
	case "astimezone":
		return builtin(func(a jinja.Args) any { return m.in(zoneArgument(a.Accept("tz?"), 0, nil)) })
	}
	return nil
}
