package delta

import (
	"context"
	"fmt"
	"strconv"

	"xform/compiler/graph"
	"xform/compiler/sqlscan"
)

// comparedRows is the most rows that are hashed to spare an overwrite, which does no harm twice.
const comparedRows = 100_000

// Origin is what made a batch. By it a write knows a batch that the table has already.
type Origin struct {
	// Code covers the model's definition, and Inputs what it reads. Inputs is empty where not known.
	Code, Inputs string
	// Volatile says that the same code may give other rows from the same inputs.
	Volatile bool
	// Recorded is the Sequence of the model's last write that the caller knows of, or 0.
	Recorded int64
}

// marks is what the log keeps of a model's last batch. Each is a txn action, since checkpoints
// preserve those. A digest is 0 where it is not known.
type marks struct{ sequence, rows, shape, inputs int64 }

func markNames(model string) [4]string {
	app := "xform:" + model
	return [4]string{app, app + ":rows", app + ":shape", app + ":inputs"}
}

func (s *snapshot) marksOf(model string) marks {
	names := markNames(model)
	return marks{s.txns[names[0]].Version, s.txns[names[1]].Version, s.txns[names[2]].Version, s.txns[names[3]].Version}
}

func (m marks) actions(model string, now int64) (actions []action) {
	for i, version := range []int64{m.sequence, m.rows, m.shape, m.inputs} {
		actions = append(actions, action{Txn: &txn{App: markNames(model)[i], Version: version, Updated: now}})
	}
	return actions
}

func (m marks) replacement() string { return strconv.FormatInt(m.rows, 10) }

func mark(parts ...string) int64 {
	number, _ := strconv.ParseInt(digest(parts...)[:15], 16, 64) // 15 digits always fit
	return number
}

// Sequence counts the model's commits to the table, this one included.
func (w *Write) Sequence() int64 { return w.marks.sequence }

// findRepeat marks the batch, and finds out whether the table has it already.
func (w *Write) findRepeat(ctx context.Context) error {
	var last marks
	if w.last != nil {
		last = w.last.marksOf(w.Model)
	}
	origin := w.Origin
	w.marks = marks{sequence: last.sequence + 1, shape: mark(origin.Code, fmt.Sprint(w.Count, w.Fields))}
	if origin.Inputs != "" {
		w.marks.inputs = mark(origin.Inputs)
	}
	if w.Config.Append || w.Count <= comparedRows {
		sum, err := run(ctx, w.conn, "select cast(sum(md5_number_lower(cast(row(%s) as varchar))) as varchar) from %s as batch",
			joined(w.batch.fields, func(f field) string {
				// In UTC, so that the session's zone does not count.
				plain := f.dataType.withLeaves(withoutZone)
				return converter{}.convert("batch."+sqlscan.QuoteName(f.name), f.dataType, plain)
			}), w.Rows)
		if err != nil {
			return err
		}
		w.marks.rows = mark(fmt.Sprint(w.Count, w.Fields), graph.CellText(sum[0][0], ""))
	}
	switch {
	case w.last == nil:
	case w.appends():
		if repeats := w.marks.rows == last.rows && !w.hasNewInputs(last) || w.retries(last); repeats && w.redescribed() {
			w.Count, w.marks.rows = 0, last.rows // the commit changes only the settings
		} else {
			w.Repeated = (repeats || w.Count == 0) && !w.redescribed()
		}
	case w.marks.rows != 0 && !w.redescribed() && w.table.commits[w.table.Version]:
		actions, err := w.table.commit(ctx, w.table.Version)
		if w.Repeated = infoOf(actions).Replacement == w.marks.replacement(); err != nil {
			return err
		}
	}
	if w.Repeated {
		w.marks = last
	}
	return nil
}

// hasNewInputs reports whether the batch surely comes from other inputs than the last, which its
// caller knows of. It is then a batch of its own, whatever its rows.
func (w *Write) hasNewInputs(last marks) bool {
	return w.Origin.Recorded == last.sequence && w.marks.inputs != 0 && last.inputs != 0 && w.marks.inputs != last.inputs
}

// retries reports whether the batch stands for the last one, whose run was killed after its commit.
// Their rows may differ, as in the time of loading.
func (w *Write) retries(last marks) bool {
	killed := len(w.unrecorded) > 0 || w.Origin.Recorded > 0
	if !killed || w.Origin.Recorded >= last.sequence || w.marks.shape != last.shape {
		return false
	}
	if w.marks.inputs == 0 || last.inputs == 0 {
		return w.Origin.Volatile
	}
	return w.marks.inputs == last.inputs
}
