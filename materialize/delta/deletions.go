package delta

import (
	"bytes"
	"context"
	"encoding/ascii85"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math/bits"
	"os"
	"path"
	"strings"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/google/uuid"

	"xform/materialize/storage"
)

const (
	bitmapMagic = 1681511377
	// maxFileRows is as far as DuckDB indexes a bit string.
	maxFileRows = 1 << 31
	z85Digits   = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"
	z85UUID     = 20
)

// deletionVector names the rows of a file that are deleted.
type deletionVector struct {
	Storage     string `json:"storageType"`
	Text        string `json:"pathOrInlineDv"`
	Offset      int    `json:"offset,omitempty"`
	Size        int    `json:"sizeInBytes"`
	Cardinality uint64 `json:"cardinality"`
}

// deletedBits returns SQL for a bit string that is 1 at each deleted row of a file, and ends in 0.
func (t *Table) deletedBits(ctx context.Context, f *file) (string, error) {
	if f.Deletions == nil {
		return "'0'::bit", nil
	}
	data, err := t.readVector(ctx, f.Deletions)
	if err == nil {
		data, err = denseBits(data, f.Deletions.Cardinality)
	}
	if err != nil {
		return "", fmt.Errorf("the deletion vector of %s cannot be read: %w", f.location, err)
	}
	return "from_base64('" + base64.StdEncoding.EncodeToString(data) + "')::bit", nil
}

func (t *Table) readVector(ctx context.Context, v *deletionVector) ([]byte, error) {
	location := resolve(t.Location, v.Text)
	switch v.Storage {
	case "i":
		return decodeZ85(v.Text)
	case "u":
		split := max(len(v.Text)-z85UUID, 0)
		id, err := decodeZ85(v.Text[split:])
		if err != nil || len(id) != len(uuid.UUID{}) {
			return nil, errors.New("its name is damaged")
		}
		location = storage.Join(t.Location, path.Join(v.Text[:split], "deletion_vector_"+uuid.UUID(id).String()+".bin"))
	case "p":
	default:
		return nil, fmt.Errorf("the storage type %s is not supported", v.Storage)
	}
	paths, err := t.lake.store.Local(ctx, []string{location})
	if err != nil {
		return nil, err
	}
	return readStoredVector(paths[0], max(v.Offset, 1), v.Size) // a byte for the format comes first
}

// readStoredVector reads one of a file's vectors, each of which stands between its size and its checksum.
func readStoredVector(path string, offset, size int) ([]byte, error) {
	stored, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer stored.Close()
	if info, err := stored.Stat(); err != nil || size < 0 || int64(size) > info.Size() {
		return nil, fmt.Errorf("%s is too short", path)
	}
	data := make([]byte, size+4)
	if _, err := stored.ReadAt(data, int64(offset)+4); err != nil || crc32.ChecksumIEEE(data[:size]) != binary.BigEndian.Uint32(data[size:]) {
		return nil, fmt.Errorf("%s does not match its checksum", path)
	}
	return data[:size], nil
}

// denseBits turns a serialized set of row numbers into a bit for each row.
func denseBits(data []byte, cardinality uint64) ([]byte, error) {
	if len(data) < 4 || binary.LittleEndian.Uint32(data) != bitmapMagic {
		return nil, errors.New("its format is not the portable one")
	}
	rows := roaring64.New()
	if buckets := data[4:]; len(buckets) < 8 || binary.LittleEndian.Uint64(buckets) > 1 {
		return nil, fmt.Errorf("it is cut short, or names a row past %d", maxFileRows)
	} else if _, err := rows.ReadFrom(bytes.NewReader(buckets)); err != nil {
		return nil, err
	}
	switch {
	case rows.Validate() != nil || rows.GetCardinality() != cardinality:
		return nil, errors.New("it does not hold the rows that the log counts")
	case rows.IsEmpty():
		return []byte{0}, nil
	case rows.Maximum() >= maxFileRows-16:
		return nil, fmt.Errorf("it names a row past %d", maxFileRows)
	}
	dense := make([]byte, rows.Maximum()/8+2)
	for next := rows.Iterator(); next.HasNext(); {
		row := next.Next()
		dense[row/8] |= bits.Reverse8(1 << (row % 8))
	}
	return dense, nil
}

// decodeZ85 reads Ascii85 in other digits.
func decodeZ85(text string) ([]byte, error) {
	digits := []byte(text)
	for i, digit := range digits {
		at := strings.IndexByte(z85Digits, digit)
		if at < 0 {
			return nil, errors.New("it is not Z85")
		}
		digits[i] = '!' + byte(at)
	}
	data := make([]byte, len(digits)+4)
	size, _, err := ascii85.Decode(data, digits, true)
	return data[:size], err
}
