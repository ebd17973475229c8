package ledger

import (
	"context"
	"encoding/json"
	"strconv"
	"time"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/sqlscan"
	"xform/compiler/value"
)

// MaxAnswerBytes is the most of the database's answers that one record keeps. Further questions
// are asked afresh.
const MaxAnswerBytes = 64 << 10

// Answers holds what the database told a template, by a hash of the question. With them, a change
// in the data is not taken for a change in the code.
type Answers map[string]json.RawMessage

// Recorder is a session that notes its answers, and repeats earlier ones in place of asking.
type Recorder struct {
	graph.Session
	// Heard is the answers given so far.
	Heard Answers

	earlier Answers
	size    int
}

// NewRecorder returns a recorder of session. earlier may be nil.
func NewRecorder(session graph.Session, earlier Answers) *Recorder {
	return &Recorder{Session: session, Heard: Answers{}, earlier: earlier}
}

// answer replays or asks one question. A question that is asked again is numbered.
func answer[T any](r *Recorder, question string, ask func() (T, error)) (result T, err error) {
	key := Hash(question)
	for r.Heard[key] != nil {
		key = Hash(key)
	}
	text := r.earlier[key]
	if text == nil || json.Unmarshal(text, &result) != nil {
		if result, err = ask(); err != nil {
			return result, err
		}
		text, _ = json.Marshal(result) // what cannot be kept is asked again
	}
	if text != nil && r.size+len(text) <= MaxAnswerBytes {
		r.Heard[key], r.size = text, r.size+len(text)+len(key)
	}
	return result, nil
}

// Query implements graph.Session.
func (r *Recorder) Query(ctx context.Context, script diag.Text) (*graph.Rows, error) {
	kept, err := answer(r, "query "+normalized(script), func() (keptRows, error) {
		rows, err := r.Session.Query(ctx, script)
		return keptRows{rows}, err
	})
	return kept.rows, err
}

// Describe implements graph.Session.
func (r *Recorder) Describe(ctx context.Context, query diag.Text) ([]graph.Field, error) {
	return answer(r, "describe "+normalized(query), func() ([]graph.Field, error) { return r.Session.Describe(ctx, query) })
}

// Lookup implements graph.Session.
func (r *Recorder) Lookup(ctx context.Context, relation graph.Relation) (*graph.Stored, error) {
	return answer(r, "lookup "+relation.Key().SQL(), func() (*graph.Stored, error) { return r.Session.Lookup(ctx, relation) })
}

// List implements graph.Session.
func (r *Recorder) List(ctx context.Context, database, schema string) ([]graph.Stored, error) {
	return answer(r, "list "+database+"."+schema, func() ([]graph.Stored, error) { return r.Session.List(ctx, database, schema) })
}

func normalized(sql diag.Text) string { return sqlscan.Normalize(sql.Body) }

// keptRows is a result as JSON. Each cell is a letter for its type, then its text.
type keptRows struct{ rows *graph.Rows }

type rowsAsText struct {
	Fields []graph.Field
	Values [][]string
}

func (k keptRows) MarshalJSON() ([]byte, error) {
	out, size := rowsAsText{Fields: k.rows.Fields}, 0
	for _, row := range k.rows.Values {
		texts := make([]string, len(row))
		for i, cell := range row {
			texts[i] = cellAsText(cell)
			if size += len(texts[i]); size > MaxAnswerBytes {
				return nil, value.ErrTooLong
			}
		}
		out.Values = append(out.Values, texts)
	}
	return json.Marshal(out)
}

func (k *keptRows) UnmarshalJSON(data []byte) error {
	var in rowsAsText
	err := json.Unmarshal(data, &in)
	k.rows = &graph.Rows{Fields: in.Fields}
	for _, texts := range in.Values {
		row := make([]any, len(texts))
		for i, text := range texts {
			if err == nil {
				row[i], err = cellOfText(text)
			}
		}
		k.rows.Values = append(k.rows.Values, row)
	}
	return err
}

func cellAsText(cell any) string {
	switch cell := cell.(type) {
	case string:
		return "s" + cell
	case float64:
		return "f" + strconv.FormatFloat(cell, 'g', -1, 64)
	case value.Decimal:
		return "d" + cell.Fixed()
	case time.Time:
		return "t" + cell.Format(time.RFC3339Nano)
	case time.Duration:
		return "i" + cell.String()
	}
	return "j" + string(value.AppendJSON(nil, cell))
}

func cellOfText(text string) (any, error) {
	switch kind, rest := text[:min(1, len(text))], text[min(1, len(text)):]; kind {
	case "s":
		return rest, nil
	case "f":
		return strconv.ParseFloat(rest, 64)
	case "d":
		return value.ParseDecimal(rest)
	case "t":
		return time.Parse(time.RFC3339Nano, rest)
	case "i":
		return time.ParseDuration(rest)
	default:
		return value.ParseJSON([]byte(rest))
	}
}
