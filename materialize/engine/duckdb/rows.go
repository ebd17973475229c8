package duckdb

import (
	"encoding/binary"
	"fmt"
	"iter"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"github.com/duckdb/duckdb-go/v2/mapping"
	"github.com/google/uuid"

	"xform/compiler/graph"
	"xform/compiler/value"
)

func readRows(result *mapping.Result) *graph.Rows {
	rows := &graph.Rows{Fields: make([]graph.Field, mapping.ColumnCount(result))}
	for i := range rows.Fields {
		logical := mapping.ColumnLogicalType(result, mapping.IdxT(i))
		rows.Fields[i] = graph.Field{Name: mapping.ColumnName(result, mapping.IdxT(i)), Type: typeName(logical)}
		mapping.DestroyLogicalType(&logical)
	}
	for chunk := range chunks(result) {
		columns := make([]cellReader, len(rows.Fields))
		for i := range columns {
			columns[i] = readerOf(mapping.DataChunkGetVector(chunk, mapping.IdxT(i)))
		}
		size := int(mapping.DataChunkGetSize(chunk))
		all := make([]any, size*len(columns))
		rows.Values = slices.Grow(rows.Values, size)
		for row := range size {
			cells := all[row*len(columns):][:len(columns):len(columns)]
			for i, read := range columns {
				cells[i] = read(row)
			}
			rows.Values = append(rows.Values, cells)
		}
	}
	return rows
}

func chunks(result *mapping.Result) iter.Seq[mapping.DataChunk] {
	return func(yield func(mapping.DataChunk) bool) {
		for chunk := mapping.FetchChunk(*result); chunk.Ptr != nil; chunk = mapping.FetchChunk(*result) {
			more := yield(chunk)
			if mapping.DestroyDataChunk(&chunk); !more {
				return
			}
		}
	}
}

// typeName names a result's type. The members of nested types are left out; Describe has them.
func typeName(logical mapping.LogicalType) string {
	id := mapping.GetTypeId(logical)
	if id == mapping.TypeDecimal {
		return fmt.Sprintf("DECIMAL(%d,%d)", mapping.DecimalWidth(logical), mapping.DecimalScale(logical))
	}
	return typeIDName(id)
}

func typeIDName(id mapping.Type) string {
	names := [...]string{
		mapping.TypeBoolean: "BOOLEAN", mapping.TypeTinyInt: "TINYINT", mapping.TypeSmallInt: "SMALLINT",
		mapping.TypeInteger: "INTEGER", mapping.TypeBigInt: "BIGINT", mapping.TypeHugeInt: "HUGEINT",
		mapping.TypeUTinyInt: "UTINYINT", mapping.TypeUSmallInt: "USMALLINT", mapping.TypeUInteger: "UINTEGER",
		mapping.TypeUBigInt: "UBIGINT", mapping.TypeUHugeInt: "UHUGEINT", mapping.TypeBigNum: "BIGNUM",
		mapping.TypeFloat: "FLOAT", mapping.TypeDouble: "DOUBLE", mapping.TypeDate: "DATE", mapping.TypeTime: "TIME",
		mapping.TypeTimeNS: "TIME_NS", mapping.TypeTimeTZ: "TIME WITH TIME ZONE", mapping.TypeTimestamp: "TIMESTAMP",
		mapping.TypeTimestampS: "TIMESTAMP_S", mapping.TypeTimestampMS: "TIMESTAMP_MS", mapping.TypeTimestampNS: "TIMESTAMP_NS",
		mapping.TypeTimestampTZ: "TIMESTAMP WITH TIME ZONE", mapping.TypeInterval: "INTERVAL", mapping.TypeVarchar: "VARCHAR",
		mapping.TypeBlob: "BLOB", mapping.TypeUUID: "UUID", mapping.TypeEnum: "ENUM", mapping.TypeBit: "BIT",
		mapping.TypeList: "LIST", mapping.TypeArray: "ARRAY", mapping.TypeStruct: "STRUCT", mapping.TypeMap: "MAP",
		mapping.TypeUnion: "UNION", mapping.TypeSQLNull: `"NULL"`, mapping.TypeGeometry: "GEOMETRY", mapping.TypeVariant: "VARIANT",
	}
	if int(id) < len(names) && names[id] != "" {
		return names[id]
	}
	return "UNKNOWN"
}

// cellReader copies one value out of a vector.
type cellReader func(row int) any

func readerOf(vector mapping.Vector) cellReader {
	logical := mapping.VectorGetColumnType(vector)
	defer mapping.DestroyLogicalType(&logical)
	read, validity := nestedReader(vector, logical), mapping.VectorGetValidity(vector)
	if validity == nil {
		return read
	}
	return func(row int) any {
		if isNull(validity, row) {
			return nil
		}
		return read(row)
	}
}

func isNull(validity unsafe.Pointer, row int) bool {
	return validity != nil && *at[uint64](validity, row/64)&(1<<(row%64)) == 0
}

func at[T any](data unsafe.Pointer, row int) *T {
	var element T
	return (*T)(unsafe.Add(data, row*int(unsafe.Sizeof(element))))
}

func converting[T any](data unsafe.Pointer, convert func(T) any) cellReader {
	return func(row int) any { return convert(*at[T](data, row)) }
}

func integers[T int8 | int16 | int32 | int64 | uint8 | uint16 | uint32](data unsafe.Pointer) cellReader {
	return func(row int) any { return int(*at[T](data, row)) }
}

func nestedReader(vector mapping.Vector, logical mapping.LogicalType) cellReader {
	data := mapping.VectorGetData(vector)
	switch id := mapping.GetTypeId(logical); id {
	case mapping.TypeDecimal:
		unscaled, scale := flatReader(mapping.DecimalInternalType(logical), data), mapping.DecimalScale(logical)
		return func(row int) any {
			number, _ := value.ParseDecimal(fmt.Sprintf("%ve-%d", unscaled(row), scale)) // digits always parse
			return number
		}
	case mapping.TypeEnum:
		labels := make([]string, mapping.EnumDictionarySize(logical))
		for i := range labels {
			labels[i] = mapping.EnumDictionaryValue(logical, mapping.IdxT(i))
		}
		index := flatReader(mapping.EnumInternalType(logical), data)
		return func(row int) any { return labels[index(row).(int)] }
	case mapping.TypeList:
		item := readerOf(mapping.ListVectorGetChild(vector))
		return converting(data, func(entry [2]int) any { return readList(item, entry[0], entry[1]) })
	case mapping.TypeArray:
		item, size := readerOf(mapping.ArrayVectorGetChild(vector)), int(mapping.ArrayTypeArraySize(logical))
		return func(row int) any { return readList(item, row*size, size) }
	case mapping.TypeMap:
		pairs := mapping.ListVectorGetChild(vector)
		key, item := readerOf(mapping.StructVectorGetChild(pairs, 0)), readerOf(mapping.StructVectorGetChild(pairs, 1))
		return converting(data, func(entry [2]int) any {
			dict := value.NewDict()
			for i := entry[0]; i < entry[0]+entry[1]; i++ {
				dict.Set(value.Str(key(i)), item(i))
			}
			return dict
		})
	case mapping.TypeStruct, mapping.TypeUnion:
		return structReader(vector, logical, id == mapping.TypeUnion)
	case mapping.TypeSQLNull:
		return func(int) any { return nil }
	default:
		if read := flatReader(id, data); read != nil {
			return read
		}
		unreadable := "<" + typeName(logical) + ": cast it to VARCHAR to see it>"
		return func(int) any { return unreadable }
	}
}

func readList(item cellReader, start, length int) *value.List {
	items := make([]any, length)
	for i := range items {
		items[i] = item(start + i)
	}
	return value.NewList(items...)
}

// structReader also reads unions, which are structs whose first member picks one of the others.
func structReader(vector mapping.Vector, logical mapping.LogicalType, union bool) cellReader {
	names := make([]string, mapping.StructTypeChildCount(logical))
	members := make([]cellReader, len(names))
	for i := range names {
		names[i] = mapping.StructTypeChildName(logical, mapping.IdxT(i))
		members[i] = readerOf(mapping.StructVectorGetChild(vector, mapping.IdxT(i)))
	}
	return func(row int) any {
		if union {
			return members[1+members[0](row).(int)](row)
		}
		dict := value.NewDict()
		for i, name := range names {
			if name == "" {
				name = strconv.Itoa(i + 1)
			}
			dict.Set(name, members[i](row))
		}
		return dict
	}
}

type interval struct {
	months, days int32
	micros       int64
}

func flatReader(id mapping.Type, data unsafe.Pointer) cellReader {
	const day = 24 * time.Hour
	switch id {
	case mapping.TypeBoolean:
		return converting(data, func(b bool) any { return b })
	case mapping.TypeTinyInt:
		return integers[int8](data)
	case mapping.TypeSmallInt:
		return integers[int16](data)
	case mapping.TypeInteger:
		return integers[int32](data)
	case mapping.TypeBigInt:
		return integers[int64](data)
	case mapping.TypeUTinyInt:
		return integers[uint8](data)
	case mapping.TypeUSmallInt:
		return integers[uint16](data)
	case mapping.TypeUInteger:
		return integers[uint32](data)
	case mapping.TypeUBigInt:
		return converting(data, func(n uint64) any { return value.Int(new(big.Int).SetUint64(n)) })
	case mapping.TypeHugeInt:
		return converting(data, func(n [2]uint64) any { return wide(big.NewInt(int64(n[1])), n[0]) })
	case mapping.TypeUHugeInt:
		return converting(data, func(n [2]uint64) any { return wide(new(big.Int).SetUint64(n[1]), n[0]) })
	case mapping.TypeFloat:
		return converting(data, func(f float32) any { return float64(f) })
	case mapping.TypeDouble:
		return converting(data, func(f float64) any { return f })
	case mapping.TypeVarchar:
		return func(row int) any { return string(at[text](data, row).bytes()) }
	case mapping.TypeBlob:
		return func(row int) any { return escapeBytes(at[text](data, row).bytes()) }
	case mapping.TypeUUID:
		return converting(data, func(n [2]uint64) any {
			// DuckDB flips the top bit so that UUIDs sort as signed numbers.
			return uuid.UUID(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, n[1]^1<<63), n[0])).String()
		})
	case mapping.TypeDate:
		return converting(data, func(days int32) any { return time.Unix(int64(days)*86400, 0).UTC() })
	case mapping.TypeTime, mapping.TypeTimestamp, mapping.TypeTimestampTZ:
		return converting(data, func(micros int64) any { return time.UnixMicro(micros).UTC() })
	case mapping.TypeTimestampS:
		return converting(data, func(seconds int64) any { return time.Unix(seconds, 0).UTC() })
	case mapping.TypeTimestampMS:
		return converting(data, func(millis int64) any { return time.UnixMilli(millis).UTC() })
	case mapping.TypeTimestampNS, mapping.TypeTimeNS:
		return converting(data, func(nanos int64) any { return time.Unix(0, nanos).UTC() })
	case mapping.TypeInterval:
		return converting(data, func(i interval) any {
			return time.Duration(int64(i.months)*30+int64(i.days))*day + time.Duration(i.micros)*time.Microsecond
		})
	}
	return nil
}

func wide(high *big.Int, low uint64) any {
	return value.Int(high.Add(high.Lsh(high, 64), new(big.Int).SetUint64(low)))
}

// escapeBytes spells a blob as DuckDB does.
func escapeBytes(blob []byte) string {
	var out strings.Builder
	for _, b := range blob {
		if b < ' ' || b > '~' || b == '\\' {
			fmt.Fprintf(&out, `\x%02X`, b)
		} else {
			out.WriteByte(b)
		}
	}
	return out.String()
}
