package pylib

import (
	"fmt"
	"math"
	"time"

	"xform/compiler/jinja"
	"xform/compiler/value"
)

func datetimeMember(name string) any {
	switch kind := momentKind(name); kind {
	case kindDate, kindDateTime, kindTime:
		return momentClass{kind}
	case "timedelta":
		return builtin(newTimedelta)
	}
	return nil
}

// momentClass is the class date, datetime or time: a constructor that has members too.
type momentClass struct{ kind momentKind }

func (c momentClass) TypeName() string { return "type" }

func (c momentClass) String() string { return "<class 'datetime." + string(c.kind) + "'>" }

func (c momentClass) Attr(name string) (any, bool) {
	if member := c.kind.classMember(name); member != nil {
		return member, true
	}
	if sample, ok := c.kind.of(blankFields(), nil).Attr(name); !ok || !jinja.IsCallable(sample) {
		return nil, false
	}
	// A method can be called through its class, as in datetime.strftime(day, format).
	return jinja.Func(func(call *jinja.Call) (any, error) {
		if len(call.Args) > 0 {
			if self, ok := call.Args[0].(moment); ok {
				method, _ := self.Attr(name)
				call.Args = call.Args[1:]
				return call.Forward(method)
			}
		}
		return nil, fmt.Errorf("'%s' needs a %s as its first argument", name, c.kind)
	}), true
}

func (c momentClass) Call(call *jinja.Call) (any, error) {
	return call.Forward(builtin(func(a jinja.Args) any { return c.kind.build(a, c.kind.of(blankFields(), nil), true) }))
}

// build returns base with the fields that the arguments give.
func (k momentKind) build(a jinja.Args, base moment, needsDate bool) moment {
	first, end := k.span()
	params := fieldNames()[first:end]
	for i := range params {
		if first+i >= 3 || !needsDate {
			params[i] += "?"
		}
	}
	if k != kindDate {
		params = append(params, "tzinfo?", "fold?")
	}
	a = a.Accept(params...)
	a.Spend(50)
	f := fieldsOf(base.wall)
	for i := first; i < end; i++ {
		f[i] = a.IntOr(i-first, f[i])
	}
	return k.checked(f, zoneArgument(a, end-first, base.zone))
}

func (k momentKind) from(m moment) moment { return k.of(fieldsOf(m.wall), m.zone) }

func (k momentKind) classMember(name string) any {
	switch name {
	case "min":
		return k.of(fields{1, 1, 1}, nil)
	case "max":
		return k.of(fields{9999, 12, 31, 23, 59, 59, 999_999}, nil)
	case "fromisoformat":
		return builtin(func(a jinja.Args) any { return k.parseISO(a.Accept("date_string").Str(0)) })
	}
	if k == kindTime {
		return nil
	}
	switch name {
	case "today":
		return builtin(func(jinja.Args) any { return k.from(momentAt(time.Now(), nil)) })
	case "fromtimestamp":
		return builtin(func(a jinja.Args) any {
			a = a.Accept("timestamp", "tz?")
			return k.from(momentAt(timestampArgument(a), zoneArgument(a, 1, nil)))
		})
	case "fromordinal":
		return builtin(func(a jinja.Args) any {
			ordinal := within("ordinal", a.Accept("ordinal").Int(0), 1, math.MaxInt32)
			return k.checked(fieldsOf(time.Time{}.AddDate(0, 0, ordinal-1)), nil)
		})
	case "fromisocalendar":
		return builtin(func(a jinja.Args) any {
			a = a.Accept("year", "week", "day")
			return k.checked(fieldsOf(isoWeekDate(a.Int(0), within("week", a.Int(1), 1, 53), within("day", a.Int(2), 1, 7))), nil)
		})
	}
	if k == kindDate {
		return nil
	}
	return dateTimeClassMember(name)
}

func dateTimeClassMember(name string) any {
	switch name {
	case "now":
		return builtin(func(a jinja.Args) any { return momentAt(time.Now(), zoneArgument(a.Accept("tz?"), 0, nil)) })
	case "utcnow":
		return builtin(func(jinja.Args) any { return DateTime(time.Now().UTC(), false) })
	case "utcfromtimestamp":
		return builtin(func(a jinja.Args) any {
			return kindDateTime.checked(fieldsOf(timestampArgument(a.Accept("timestamp"))), nil)
		})
	case "strptime":
		return builtin(func(a jinja.Args) any {
			a = a.Accept("date_string", "format")
			a.Spend(5 * len(a.Str(1)))
			return strptime(a.Str(0), a.Str(1))
		})
	case "combine":
		return builtin(func(a jinja.Args) any {
			a = a.Accept("date", "time", "tzinfo?")
			date, clock := fieldsOf(momentArgument(a, 0, kindDate).wall), momentArgument(a, 1, kindTime)
			f := fieldsOf(clock.wall)
			copy(f[:3], date[:3])
			return kindDateTime.of(f, zoneArgument(a, 2, clock.zone))
		})
	}
	return nil
}

func timestampArgument(a jinja.Args) time.Time {
	const farBeyondYear9999 = 1e12
	seconds, ok := value.AsFloat(a.At(0))
	if !ok {
		a.Reject(a.At(0), "a number")
	}
	if math.IsNaN(seconds) || math.Abs(seconds) > farBeyondYear9999 {
		jinja.Raise("the timestamp is out of range")
	}
	whole, fraction := math.Modf(seconds)
	return time.Unix(int64(whole), int64(math.RoundToEven(fraction*1e6))*1000).UTC()
}

// isoWeekDate counts from 4 January, which is always in the first week.
func isoWeekDate(year, week, weekday int) time.Time {
	fourth := kindDate.checked(fields{year, 1, 4}, nil)
	return fourth.wall.AddDate(0, 0, (week-1)*7+weekday-1-fourth.weekday())
}
