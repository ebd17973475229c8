package yamldoc

import (
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"gopkg.in/yaml.v3"
)

// Timestamp is an unquoted date or time, which YAML 1.1 does not read as text.
type Timestamp struct {
	Time     time.Time
	DateOnly bool
	Zoned    bool
}

// String returns the value as Python prints it.
func (t Timestamp) String() string {
	layout := time.DateOnly
	if !t.DateOnly {
		layout = time.DateTime
	}
	if t.Time.Nanosecond() != 0 {
		layout += ".000000"
	}
	if t.Zoned {
		layout += "-07:00"
	}
	return t.Time.Format(layout)
}

var (
	integerForm = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^[-+]?(0b[01_]+|0[0-7_]*|[1-9][0-9_]*|0x[0-9a-fA-F_]+)$`)
	})
	floatForm = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^([-+]?[0-9][0-9_]*\.[0-9_]*|\.[0-9][0-9_]*)([eE][-+][0-9]+)?$`)
	})
)

// scalar types a value by the rules of YAML 1.1, less its base-60 numbers: 12:30 stays text.
func scalar(y *yaml.Node) any {
	text := y.Value
	if tagged := y.Style&yaml.TaggedStyle != 0; tagged && y.Tag == "!!str" || !tagged && y.Style != 0 {
		return text
	}
	switch text {
	case "", "~", "null", "Null", "NULL":
		return nil
	case "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON":
		return true
	case "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF":
		return false
	case ".inf", ".Inf", ".INF", "+.inf", "+.Inf", "+.INF":
		return math.Inf(1)
	case "-.inf", "-.Inf", "-.INF":
		return math.Inf(-1)
	case ".nan", ".NaN", ".NAN":
		return math.NaN()
	}
	if !strings.ContainsRune("+-.0123456789", rune(text[0])) {
		return text
	}
	digits := strings.ReplaceAll(text, "_", "")
	if y.Style&yaml.TaggedStyle != 0 && y.Tag == "!!float" {
		if number, err := strconv.ParseFloat(digits, 64); err == nil {
			return number
		}
	}
	if integerForm().MatchString(text) {
		if number, ok := new(big.Int).SetString(digits, 0); ok && number.IsInt64() {
			return int(number.Int64())
		} else if ok {
			return number
		}
	}
	if floatForm().MatchString(text) {
		if number, err := strconv.ParseFloat(digits, 64); err == nil {
			return number
		}
	}
	return timestampOrText(text)
}

func timestampOrText(text string) any {
	if t, err := time.Parse(time.DateOnly, text); err == nil {
		return Timestamp{Time: t, DateOnly: true}
	}
	spaced := strings.Replace(text, "T", " ", 1)
	if t, err := time.Parse(time.DateTime, spaced); err == nil {
		return Timestamp{Time: t}
	}
	if t, err := time.Parse(time.DateTime+"Z07:00", spaced); err == nil {
		return Timestamp{Time: t, Zoned: true}
	}
	return text
}
