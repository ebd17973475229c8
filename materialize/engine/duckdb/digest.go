package duckdb

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash"
	"runtime"
	"slices"
	"strings"
	"unsafe"

	"github.com/duckdb/duckdb-go/v2/mapping"
	"golang.org/x/sync/errgroup"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/sqlscan"
	"xform/materialize/engine"
)

// pageCells bounds the memory that a digest takes.
const pageCells = 2_000_000

// Digest hashes the values' own bytes. DuckDB's hash() would be no proof: to it the HUGEINTs
// 0 and -1 are the same.
func (c *conn) Digest(ctx context.Context, table graph.Relation, size engine.Size) (string, error) {
	if err := c.own(ctx, table); err != nil {
		return "", err
	}
	all := "select * from " + table.SQL()
	paged := size.Rows*size.Columns > pageCells
	if !paged {
		if digest, whole, err := c.digestRows(ctx, all); whole || err != nil {
			return digest, err
		}
	}
	fields, err := c.Describe(ctx, diag.Plain(all))
	if err != nil {
		return "", err
	}
	columns := make([]string, len(fields))
	for i, field := range fields {
		if columns[i] = sqlscan.QuoteName(field.Name); !isFlat(field.Type) {
			columns[i] = cast(columns[i], "varchar")
		}
	}
	pages := []string{"select " + strings.Join(columns, ", ") + " from " + table.SQL()}
	if paged {
		if pages, err = c.pages(ctx, pages[0], table, fields); err != nil {
			return "", err
		}
	}
	var work errgroup.Group
	work.SetLimit(runtime.GOMAXPROCS(0))
	for i, page := range pages {
		work.Go(func() (err error) {
			own := &conn{db: c.db}
			defer own.Release()
			var whole bool
			if pages[i], whole, err = own.digestRows(ctx, page); err == nil && !whole {
				return engine.ErrForeign
			}
			return err
		})
	}
	err = work.Wait()
	return shortSum(fmt.Append(nil, fields, pages)), err
}

func (c *conn) pages(ctx context.Context, query string, table graph.Relation, fields []graph.Field) (pages []string, err error) {
	if graph.FindField(fields, "rowid") >= 0 {
		return nil, engine.ErrForeign
	}
	last, err := c.Run(ctx, diag.Plain("select coalesce(max(rowid), 0) from "+table.SQL()))
	if err != nil {
		return nil, err
	}
	rows := max(pageCells/len(fields), 1000)
	for first := 0; first <= last.Values[0][0].(int); first += rows {
		pages = append(pages, fmt.Sprintf("%s where rowid >= %d and rowid < %d", query, first, first+rows))
	}
	return pages, nil
}

func isFlat(sqlType string) bool {
	name, _, _ := strings.Cut(sqlType, "(")
	return !strings.HasSuffix(sqlType, "]") && (name == "VARCHAR" || name == "DECIMAL" || widthOf(name) > 0)
}

// widthOf returns the bytes in a value of a type of fixed width, and otherwise zero.
func widthOf(sqlType string) int {
	switch sqlType {
	case "BOOLEAN", "TINYINT", "UTINYINT":
		return 1
	case "SMALLINT", "USMALLINT":
		return 2
	case "INTEGER", "UINTEGER", "FLOAT", "DATE":
		return 4
	case "BIGINT", "UBIGINT", "DOUBLE", "TIME", "TIMESTAMP", "TIMESTAMP WITH TIME ZONE":
		return 8
	case "HUGEINT", "UHUGEINT", "UUID", "INTERVAL":
		return 16
	}
	return 0
}

// columnHash is one column's hash, the same however the rows fall into chunks.
type columnHash struct {
	hash.Hash
	width int // zero for text
}

// digestRows hashes a query's result, unless one of its columns is not flat.
func (c *conn) digestRows(ctx context.Context, query string) (digest string, whole bool, err error) {
	err = c.use(ctx, diag.Plain(query), func(result *mapping.Result) {
		columns := make([]columnHash, mapping.ColumnCount(result))
		var header []byte
		for i := range columns {
			columns[i].Hash = sha256.New()
			logical := mapping.ColumnLogicalType(result, mapping.IdxT(i))
			name, alias := typeName(logical), mapping.LogicalTypeGetAlias(logical)
			if columns[i].width = widthOf(name); mapping.GetTypeId(logical) == mapping.TypeDecimal {
				columns[i].width = widthOf(typeIDName(mapping.DecimalInternalType(logical)))
			}
			mapping.DestroyLogicalType(&logical)
			if !isFlat(name) {
				return
			}
			header = fmt.Appendf(header, "%q %s %s,", mapping.ColumnName(result, mapping.IdxT(i)), name, alias)
		}
		var buffer []byte
		for chunk := range chunks(result) {
			for i := range columns {
				buffer = appendValues(buffer[:0], mapping.DataChunkGetVector(chunk, mapping.IdxT(i)), int(mapping.DataChunkGetSize(chunk)), columns[i].width)
				_, _ = columns[i].Write(buffer) // a hash takes any bytes
			}
		}
		for i := range columns {
			header = columns[i].Sum(header)
		}
		digest, whole = shortSum(header), true
	})
	return digest, whole, err
}

func shortSum(data []byte) string { return fmt.Sprintf("%.12x", sha256.Sum256(data)) }

// text is how DuckDB lays a string out: its length, then up to twelve bytes in place, or else
// four of them and a pointer to all.
type text struct {
	length uint32
	prefix [4]byte
	rest   [8]byte
}

func (t *text) bytes() []byte {
	if t.length <= 12 {
		return unsafe.Slice(&t.prefix[0], t.length)
	}
	return unsafe.Slice(*(**byte)(unsafe.Pointer(&t.rest)), t.length)
}

// appendValues appends each value after a byte that tells it from NULL.
func appendValues(buffer []byte, vector mapping.Vector, rows, width int) []byte {
	data, validity := mapping.VectorGetData(vector), mapping.VectorGetValidity(vector)
	buffer = slices.Grow(buffer, rows*(width+1))
	for row := range rows {
		switch {
		case isNull(validity, row):
			buffer = append(buffer, 0)
		case width == 8:
			buffer = binary.LittleEndian.AppendUint64(append(buffer, 1), *at[uint64](data, row))
		case width > 0:
			buffer = append(append(buffer, 1), unsafe.Slice(at[byte](data, row*width), width)...)
		default:
			value := at[text](data, row)
			buffer = append(binary.LittleEndian.AppendUint32(append(buffer, 1), value.length), value.bytes()...)
		}
	}
	return buffer
}
