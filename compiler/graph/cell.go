package graph

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"xform/compiler/sqlscan"
	"xform/compiler/value"
)

// CellText returns a cell as SQL prints it. sqlType may be empty where it is not known.
func CellText(cell any, sqlType string) string {
	var members []string
	switch cell := cell.(type) {
	case nil:
		return "NULL"
	case bool:
		return strconv.FormatBool(cell)
	case float64:
		if sqlType == "FLOAT" {
			// Widening to 64 bits has added digits that were never stored.
			cell, _ = strconv.ParseFloat(strconv.FormatFloat(cell, 'g', -1, 32), 64)
		}
		return value.Str(cell)
	case value.Decimal:
		return cell.Fixed()
	case time.Time:
		return timeText(cell, sqlType)
	case time.Duration:
		return intervalText(cell)
	case *value.List:
		for _, item := range cell.Items {
			members = append(members, memberText(item))
		}
		return "[" + strings.Join(members, ", ") + "]"
	case *value.Dict:
		for key, item := range cell.All() {
			members = append(members, memberText(key)+": "+memberText(item))
		}
		return "{" + strings.Join(members, ", ") + "}"
	}
	return value.Str(cell)
}

func memberText(member any) string {
	if text, ok := member.(string); ok {
		return sqlscan.QuoteString(text)
	}
	return CellText(member, "")
}

func timeText(at time.Time, sqlType string) string {
	// DuckDB keeps infinity as the last day or microsecond that it can count.
	const lastDay = math.MaxInt32 * 86400
	switch {
	case at.Unix() == lastDay || at.Equal(time.UnixMicro(math.MaxInt64)):
		return "infinity"
	case at.Unix() == -lastDay || at.Equal(time.UnixMicro(-math.MaxInt64)):
		return "-infinity"
	case sqlType == "DATE" || sqlType == "" && at.Equal(at.Truncate(24*time.Hour)):
		return at.Format(time.DateOnly)
	case sqlType == "TIME" || sqlType == "TIME_NS":
		return at.Format("15:04:05.999999999")
	case strings.HasSuffix(sqlType, "ZONE"):
		return at.Format("2006-01-02 15:04:05.999999999-07")
	}
	return at.Format("2006-01-02 15:04:05.999999999")
}

func intervalText(length time.Duration) string {
	const day = 24 * time.Hour
	sign := ""
	if length < 0 {
		sign, length = "-", -length
	}
	var parts []string
	if days := int(length / day); days == 1 {
		parts = append(parts, sign+"1 day")
	} else if days > 1 {
		parts = append(parts, fmt.Sprint(sign, days, " days"))
	}
	if length%day != 0 || parts == nil {
		parts = append(parts, sign+time.Time{}.Add(length%day).Format("15:04:05.999999999"))
	}
	return strings.Join(parts, " ")
}
