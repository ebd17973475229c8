package pylib

import (
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // so that zones work on a machine without a zone database

	"xform/compiler/jinja"
	"xform/compiler/value"
)

// zone is a tzinfo. As in pytz, each one is a single offset of its place: arithmetic keeps
// the offset, and only localize, normalize and astimezone choose another.
type zone struct {
	name         string         // "" for a bare offset
	rules        *time.Location // nil if the offset never changes
	abbreviation string
	offset       int // seconds east of UTC
	summer       bool
}

func utc() *zone { return &zone{name: "UTC", abbreviation: "UTC"} }

func fixedZone(offset int) *zone {
	if offset == 0 {
		return utc()
	}
	return &zone{abbreviation: "UTC" + formatOffset(offset, ":"), offset: offset}
}

// localZone returns the machine's offset at an instant.
func localZone(instant time.Time) *zone {
	abbreviation, offset := instant.Local().Zone()
	return &zone{abbreviation: abbreviation, offset: offset}
}

func pytzMember(name string) any {
	switch name {
	case "utc", "UTC":
		return utc()
	case "timezone":
		return builtin(func(a jinja.Args) any {
			name := a.Accept("zone").Str(0)
			return a.Memo(zoneKey(name), func() any {
				a.Spend(compileSteps)
				return loadZone(name)
			})
		})
	case "FixedOffset":
		return builtin(func(a jinja.Args) any {
			return fixedZone(60 * within("offset", a.Accept("offset").Int(0), -1439, 1439))
		})
	}
	return nil
}

type zoneKey string

func loadZone(name string) *zone {
	if strings.EqualFold(name, "UTC") {
		return utc()
	}
	proper := capitalizeWords(name)
	for _, spelling := range []string{name, proper, strings.Replace(proper, "Us/", "US/", 1), strings.ToUpper(name)} {
		if rules, err := time.LoadLocation(spelling); err == nil && spelling != "Local" && spelling != "" {
			// pytz starts from a place's oldest offset, usually its local mean time.
			return (&zone{name: spelling, rules: rules}).at(time.Time{})
		}
	}
	jinja.Raise("there is no time zone named '%s'", name)
	return nil
}

// capitalizeWords gives most zone names their proper case, which pytz does not insist on.
func capitalizeWords(name string) string {
	letters := []byte(name)
	for i, c := range letters {
		if (c|0x20)-'a' >= 26 {
			continue
		}
		if letters[i] |= 0x20; i == 0 || strings.IndexByte("/_-", letters[i-1]) >= 0 {
			letters[i] &^= 0x20
		}
	}
	return string(letters)
}

// at returns the zone's offset at an instant, in whole minutes as pytz has it.
func (z *zone) at(instant time.Time) *zone {
	if z.rules == nil {
		return z
	}
	local := instant.In(z.rules)
	abbreviation, offset := local.Zone()
	offset = int((time.Duration(offset) * time.Second).Round(time.Minute).Seconds())
	return &zone{z.name, z.rules, abbreviation, offset, local.IsDST()}
}

// forWall returns the zone's offset for a time on the clock. Where a change
// of offset makes that time ambiguous or skips it, summer decides.
func (z *zone) forWall(wall time.Time, summer bool) *zone {
	before, after := z.at(wall.AddDate(0, 0, -1)), z.at(wall.AddDate(0, 0, 1))
	fits := func(candidate *zone) bool { return z.at(wall.Add(-candidate.duration())).offset == candidate.offset }
	if fitsBefore := fits(before); fitsBefore != fits(after) {
		if fitsBefore {
			return before
		}
		return after
	}
	if before.summer == summer {
		return before
	}
	return after
}

func (z *zone) duration() time.Duration { return time.Duration(z.offset) * time.Second }

func formatOffset(offset int, separator string) string {
	sign := "+"
	if offset < 0 {
		sign, offset = "-", -offset
	}
	return fmt.Sprintf("%s%02d%s%02d", sign, offset/3600, separator, offset/60%60)
}

func (*zone) TypeName() string { return "tzinfo" }

func (z *zone) HashKey() any { return [2]any{z.name, z.offset} }

func (z *zone) String() string {
	if z.name == "" {
		return z.abbreviation
	}
	return z.name
}

func (z *zone) Repr() string {
	offset := timedelta(z.offset) * second
	switch {
	case z.name == "":
		return "datetime.timezone(" + offset.Repr() + ")"
	case z.rules == nil:
		return "<UTC>"
	}
	sign, season := "+", "STD"
	if offset < 0 {
		sign = ""
	}
	if z.summer {
		season = "DST"
	}
	return fmt.Sprintf("<DstTzInfo %s %s%s%s %s>", value.Repr(z.name), z.abbreviation, sign, offset, season)
}

func (z *zone) Attr(name string) (any, bool) {
	switch name {
	case "zone":
		return z.name, true
	case "localize":
		return builtin(func(a jinja.Args) any {
			a = a.Accept("dt", "is_dst?")
			m := momentArgument(a, 0, kindDateTime)
			if m.zone != nil {
				jinja.Raise("'localize' needs a datetime without a time zone")
			}
			m.zone = z.forWall(m.wall, a.Bool(1))
			return m
		}), true
	case "normalize":
		return builtin(func(a jinja.Args) any { return momentArgument(a.Accept("dt"), 0, kindDateTime).in(z) }), true
	case "utcoffset", "tzname", "dst":
		return builtin(func(a jinja.Args) any {
			if a = a.Accept("dt"); z.rules == nil {
				return z.describe(name)
			}
			return z.forWall(momentArgument(a, 0, kindDateTime).wall, false).describe(name)
		}), true
	}
	return nil, false
}

// describe answers the method utcoffset, tzname or dst. A nil zone answers None.
func (z *zone) describe(method string) any {
	switch {
	case z == nil:
		return nil
	case method == "tzname":
		return z.abbreviation
	case method == "utcoffset":
		return timedelta(z.offset) * second
	case z.summer:
		return hour
	}
	return timedelta(0)
}
