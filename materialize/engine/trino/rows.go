package trino

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"xform/compiler/sqlscan"
	"xform/compiler/value"
)

// signature is a type as the protocol describes it.
type signature struct {
	Raw       string `json:"rawType"`
	Arguments []struct {
		Value json.RawMessage `json:"value"`
	} `json:"arguments"`
}

// column reads the cells of one type.
type column struct {
	raw string
	// sqlType is the type that an Iceberg table gives such values, so that a query's columns
	// compare equal with those of the table made from it.
	sqlType string
	parts   []column
	names   []string // of a row's parts
}

func columnOf(s signature) column {
	c := column{raw: strings.ToLower(s.Raw), sqlType: strings.ToUpper(s.Raw)}
	var arguments []string
	for _, argument := range s.Arguments {
		var part struct {
			signature
			Field struct{ Name string } `json:"fieldName"`
			Type  *signature            `json:"typeSignature"`
		}
		if json.Unmarshal(argument.Value, &part) != nil {
			arguments = append(arguments, string(argument.Value))
			continue
		}
		if part.Type != nil {
			part.signature = *part.Type
		}
		inner := columnOf(part.signature)
		spelled := inner.sqlType
		if c.raw == "row" {
			part.Field.Name = cmp.Or(part.Field.Name, fmt.Sprint("col", len(c.parts)+1))
			spelled = sqlscan.QuoteName(part.Field.Name) + " " + spelled
		}
		c.parts, c.names, arguments = append(c.parts, inner), append(c.names, part.Field.Name), append(arguments, spelled)
	}
	switch word, zone, _ := strings.Cut(c.sqlType, " "); {
	case c.raw == "unknown":
		c.sqlType = `"NULL"`
	case word == "TIMESTAMP" || word == "TIME":
		c.sqlType = strings.TrimSpace(word + "(6) " + zone)
	case c.raw != "varchar" && arguments != nil:
		c.sqlType += "(" + strings.Join(arguments, ",") + ")"
	}
	return c
}

// read turns decoded JSON into a cell. What has no better form, or an unexpected one, becomes text.
func (c column) read(cell any) any {
	switch cell := cell.(type) {
	case nil, bool:
		return cell
	case json.Number:
		return c.readText(cell.String())
	case string:
		return c.readText(cell)
	case []any:
		if c.raw == "array" && len(c.parts) == 1 {
			for i, item := range cell {
				cell[i] = c.parts[0].read(item)
			}
			return value.NewList(cell...)
		}
		if len(cell) == len(c.parts) {
			row := value.NewDict()
			for i, item := range cell {
				row.Set(c.names[i], c.parts[i].read(item))
			}
			return row
		}
	case map[string]any:
		if len(c.parts) == 2 {
			entries := value.NewDict()
			for _, key := range slices.Sorted(maps.Keys(cell)) {
				entries.Set(key, c.parts[1].read(cell[key]))
			}
			return entries
		}
	}
	return fmt.Sprint(cell)
}

func (c column) readText(text string) any {
	var cell any
	var err error
	switch c.raw {
	case "tinyint", "smallint", "integer", "bigint":
		cell, err = strconv.Atoi(text)
	case "real", "double":
		cell, err = strconv.ParseFloat(text, 64)
	case "decimal":
		cell, err = value.ParseDecimal(text)
	case "date":
		cell, err = time.Parse(time.DateOnly, text)
	case "timestamp":
		cell, err = time.Parse(time.DateTime, text)
	case "timestamp with time zone":
		cell, err = instant(text)
	case "interval day to second":
		cell, err = interval(text)
	case "varbinary":
		var raw []byte
		raw, err = base64.StdEncoding.DecodeString(text)
		cell = string(raw)
	default:
		return text
	}
	if err != nil {
		return text
	}
	return cell
}

// instant reads "2024-01-31 12:00:00.000 Europe/Paris", or the same with an offset.
func instant(text string) (time.Time, error) {
	at := strings.LastIndexByte(text, ' ')
	if offset, err := time.Parse(time.DateTime+" -07:00", text); err == nil || at < 0 {
		return offset.UTC(), err
	}
	zone, err := time.LoadLocation(text[at+1:])
	if err != nil {
		return time.Time{}, err
	}
	moment, err := time.ParseInLocation(time.DateTime, text[:at], zone)
	return moment.UTC(), err
}

// interval reads "-1 02:03:04.500".
func interval(text string) (time.Duration, error) {
	size, negative := strings.CutPrefix(text, "-")
	var days, hours, minutes int
	var seconds string
	if _, err := fmt.Sscanf(size, "%d %d:%d:%s", &days, &hours, &minutes, &seconds); err != nil {
		return 0, err
	}
	length, err := time.ParseDuration(fmt.Sprintf("%dh%dm%ss", 24*days+hours, minutes, seconds))
	if negative {
		length = -length
	}
	return length, err
}
