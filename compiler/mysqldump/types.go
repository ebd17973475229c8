package mysqldump

import (
	"fmt"

	"github.com/pingcap/tidb/pkg/parser/mysql"
	"github.com/pingcap/tidb/pkg/parser/types"
)

// maxDigits is the widest DECIMAL of DuckDB. MySQL's has 65 digits.
const maxDigits = 38

// duckDBType returns the type for a column, and whether it keeps every digit.
func duckDBType(t *types.FieldType) (name string, exact bool) {
	sign := ""
	if mysql.HasUnsignedFlag(t.GetFlag()) {
		sign = "u"
	}
	switch t.GetType() {
	case mysql.TypeTiny:
		if name = sign + "tinyint"; t.GetFlen() == 1 && sign == "" {
			name = "boolean" // this is how MySQL stores BOOLEAN
		}
	case mysql.TypeShort, mysql.TypeYear:
		name = sign + "smallint"
	case mysql.TypeInt24, mysql.TypeLong:
		name = sign + "integer"
	case mysql.TypeLonglong:
		name = sign + "bigint"
	case mysql.TypeFloat:
		name = "float"
	case mysql.TypeDouble:
		name = "double"
	case mysql.TypeNewDecimal:
		digits := t.GetFlen()
		if digits > maxDigits {
			return "double", false
		} else if digits < 1 {
			digits = 10
		}
		name = fmt.Sprintf("decimal(%d,%d)", digits, max(0, t.GetDecimal()))
	case mysql.TypeBit:
		if name = "blob"; t.GetFlen() <= 1 {
			name = "boolean"
		}
	case mysql.TypeDate:
		name = "date"
	case mysql.TypeDuration:
		name = "time"
	case mysql.TypeDatetime:
		name = "timestamp"
	case mysql.TypeTimestamp:
		name = "timestamptz"
	case mysql.TypeJSON:
		name = "json"
	case mysql.TypeTiDBVectorFloat32:
		name = "float[]"
	default:
		if name = "varchar"; t.GetCharset() == "binary" {
			name = "blob"
		}
	}
	return name, true
}
