package delta

import (
	"encoding/ascii85"
	"encoding/binary"
	"fmt"
	"strings"
	"testing"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"pgregory.net/rapid"
)

func serialized(rows ...uint64) []byte {
	bitmap, _ := roaring64.BitmapOf(rows...).ToBytes()
	return append(binary.LittleEndian.AppendUint32(nil, bitmapMagic), bitmap...)
}

// InlineVector returns the JSON of a deletion vector that holds its rows itself.
func InlineVector(rows ...uint64) string {
	data := serialized(rows...)
	text := make([]byte, ascii85.MaxEncodedLen(len(data)))
	digits := []byte(strings.ReplaceAll(string(text[:ascii85.Encode(text, data)]), "z", "!!!!!"))
	for i, digit := range digits {
		digits[i] = z85Digits[digit-'!']
	}
	return fmt.Sprintf(`{"storageType":"i","pathOrInlineDv":%q,"sizeInBytes":%d,"cardinality":%d}`, digits, len(data), len(rows))
}

func TestPathsComeBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		path := "p=" + rapid.String().Draw(t, "path")
		if got := resolve("/t", uriOf(path)); got != "/t/"+path {
			t.Fatalf("%q comes back as %q", path, got)
		}
	})
	for uri, want := range map[string]string{"file:///a%20b": "/a b", "file:/a": "/a", "s3a://b/k%2B": "s3://b/k+", "a+b%": "/t/a+b%", "h=1:2/f": "/t/h=1:2/f"} {
		if got := resolve("/t", uri); got != want {
			t.Errorf("%s leads to %s, want %s", uri, got, want)
		}
	}
}

func TestDamagedCommitNamesItsLine(t *testing.T) {
	_, err := parseActions("0.json", []byte("\ufeff{}\r\n\r\n{\"add\":\r\n"))
	if err == nil || !strings.Contains(err.Error(), "0.json is damaged at line 3") {
		t.Error(err)
	}
}

func FuzzParsers(f *testing.F) {
	f.Add(`{"type":"struct","fields":[{"name":"a","type":{"type":"map","keyType":"string","valueType":"decimal(3,1)"}}]}`)
	f.Add(`{"add":{"path":"a","deletionVector":{}}}`)
	f.Add(`STRUCT("a b" MAP(INTEGER, DATE[])[2])`)
	f.Add(`from delta_scan('a', version => 1)`)
	f.Add("00000000000000000001.checkpoint.1.1.parquet")
	f.Add(string(serialized(1, 70000)))
	f.Fuzz(func(t *testing.T, text string) {
		if schema, err := parseSchema(text); err == nil {
			if again, err := parseSchema(schema.text()); err != nil || again.sql() != schema.sql() {
				t.Errorf("the schema changes when it is written: %v", err)
			}
		}
		table := &Table{}
		table.index([]string{text})
		actions, _ := parseActions("", []byte(text))
		table.newSnapshot(0).apply(actions)
		_, _ = storable("", typeOfSQL(text, 0))
		_, _ = denseBits([]byte(text), 2)
		_, _ = decodeZ85(text)
		for _, c := range findCalls(text) {
			_, _, _ = c.parse()
		}
	})
}
