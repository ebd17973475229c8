package review

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"github.com/bmatcuk/doublestar/v4"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/project"
	"xform/compiler/sqlscan"
	"xform/materialize/engine"
)

// confined is the scratch database as a trial's SQL sees it: what that writes to a file goes to
// the scratch folder, and a table that it lacks is read from the target that it stands in for.
type confined struct {
	engine.Engine
	trial *Trial
}

func (e confined) Connect(ctx context.Context) (engine.Conn, error) {
	conn, err := e.Engine.Connect(ctx)
	return confinedConn{conn, e.trial}, err
}

type confinedConn struct {
	engine.Conn
	trial *Trial
}

func (c confinedConn) Query(ctx context.Context, script diag.Text) (rows *graph.Rows, err error) {
	rows = &graph.Rows{}
	for _, statement := range sqlscan.Split(script) {
		if statement, err = c.confine(ctx, statement); err == nil {
			rows, err = borrowing(ctx, c, statement, c.Conn.Query)
		}
		if err != nil {
			return nil, err
		}
	}
	return rows, nil
}

func (c confinedConn) Run(ctx context.Context, statement diag.Text) (*graph.Rows, error) {
	return borrowing(ctx, c, statement, c.Conn.Run)
}

func (c confinedConn) Describe(ctx context.Context, query diag.Text) ([]graph.Field, error) {
	return borrowing(ctx, c, query, c.Conn.Describe)
}

// confine returns one of users' statements in a form that writes only in the scratch folder.
func (c confinedConn) confine(ctx context.Context, statement diag.Text) (diag.Text, error) {
	if database, attaches := project.AttachmentOf(statement); attaches {
		return c.trial.confineAttachment(statement, database)
	}
	if err := c.copySubject(ctx, statement); err != nil {
		return statement, err
	}
	start, end := sqlscan.Destination(statement.Body)
	if start == end {
		return statement, nil
	}
	written := statement.Slice(start, end)
	scanner := sqlscan.NewScanner(written.Body)
	location := written.Body
	if first := scanner.Next(); first.Text == location {
		location = first.Value()
	} else if first.Is("(") {
		rows, err := c.Run(ctx, diag.Surround("select ", written, ""))
		if err != nil {
			return statement, err
		}
		location = graph.CellText(rows.Values[0][0], "")
	}
	path, err := c.trial.files.standIn(location, nil)
	return splice(statement, start, end, sqlscan.QuoteString(path)), err
}

// confineAttachment gives a hook a copy of a file that it may write, and any other database read-only.
func (t *Trial) confineAttachment(statement diag.Text, database project.Attachment) (_ diag.Text, err error) {
	for _, open := range t.Target.Databases() {
		if graph.FoldName(open.Name) == graph.FoldName(database.Name) {
			return open.Statement(), nil
		}
	}
	switch {
	case database.InMemory() || database.IsReadOnly():
		return statement, nil
	case !database.IsPath():
		database = database.ReadOnly()
	default:
		original := database.Location
		database.Location, err = t.files.standIn(original, func(path string) error {
			return errors.Join(copyFile(original, path), copyFile(original+".wal", path+".wal"))
		})
	}
	return database.Statement(), err
}

// copyFile does nothing if there is no file.
func copyFile(from, to string) error {
	in, err := os.Open(from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	out, err := os.Create(to)
	if err == nil {
		_, err = io.Copy(out, in)
		err = errors.Join(err, out.Close())
	}
	return errors.Join(err, in.Close())
}

// scratchFiles holds the files and folders that a trial writes in place of others.
type scratchFiles struct {
	folder string
	mu     sync.Mutex
	paths  map[string]string // by the absolute location that each stands for
}

// standIn returns the path to write in place of location. fill, if given, makes a new one's content.
func (f *scratchFiles) standIn(location string, fill func(path string) error) (string, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	location, err := filepath.Abs(location)
	if err != nil {
		return "", err
	}
	if path, known := f.paths[location]; known {
		return path, nil
	}
	// The name is kept, since its ending chooses the format.
	path := filepath.Join(f.folder, strconv.Itoa(len(f.paths)), filepath.Base(location))
	err = os.MkdirAll(filepath.Dir(path), 0o777)
	if err == nil && fill != nil {
		err = fill(path)
	}
	if err == nil {
		f.paths[location] = path
	}
	return path, err
}

// written returns where the trial has put the files that a path or a pattern names.
func (f *scratchFiles) written(pattern string) (path string, found bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	at, err := filepath.Abs(pattern)
	for below := ""; err == nil && at != filepath.Dir(at); at, below = filepath.Dir(at), filepath.Join(filepath.Base(at), below) {
		if path, known := f.paths[at]; known {
			path = filepath.Join(path, below)
			matches, _ := doublestar.FilepathGlob(path) // a bad pattern matches nothing
			return path, len(matches) > 0
		}
	}
	return "", false
}

// redirectReads makes a statement read the files that the trial has written, as a real run would.
func (f *scratchFiles) redirectReads(statement diag.Text) diag.Text {
	for _, source := range slices.Backward(sqlscan.Sources(statement.Body)) {
		var literals []sqlscan.Token
		for token := range sqlscan.Tokens(statement.Body[source.Start:]) {
			if len(literals) == len(source.Paths) {
				break
			} else if token.Kind == sqlscan.String {
				literals = append(literals, token)
			}
		}
		for _, literal := range slices.Backward(literals) {
			if path, found := f.written(literal.Value()); found {
				statement = splice(statement, source.Start+literal.Start, source.Start+literal.End(), sqlscan.QuoteString(path))
			}
		}
	}
	return statement
}

func splice(text diag.Text, start, end int, replacement string) diag.Text {
	var out diag.Builder
	out.Append(text.Slice(0, start))
	out.Generated(replacement, text.ErrorAt(start, "").Pos)
	out.Append(text.Slice(end, len(text.Body)))
	return out.Text()
}
