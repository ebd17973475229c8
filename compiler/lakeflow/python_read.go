package lakeflow

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/python"
	"xform/compiler/sparksql"
)

// pythonRead is a Read as it passes to and from a worker.
type pythonRead struct {
	Read
	Pos struct{} `json:"-"`
	At  python.Place
}

func (p *pythonFiles) read(given pythonRead) Read {
	read := given.Read
	read.Pos = p.workers.Locate(given.At)
	read.Metadata = read.Path != "" && !strings.EqualFold(read.Format, "delta") && p.mentionsMetadata()
	return read
}

// pythonSQL is the argument of spark.sql.
type pythonSQL struct {
	SQL string
	At  python.Place
	In  Namespace
	// Views holds the queries of the DataFrames that it may name, under folded names.
	Views map[string]string
}

func (q pythonSQL) view(read sparksql.Read) (string, bool) {
	sql, found := q.Views[strings.ToLower(Name(read.Name).String())]
	return sql, found && read.Function == ""
}

// source is rows that a worker's SQL may name.
type source struct {
	Name     string
	Columns  []string
	Metadata bool
}

const sourcePrefix = "xform_source_"

// pythonReader serves the reads of one job.
type pythonReader struct {
	*pythonFiles
	scope *graph.Scope
	name  string
	pos   diag.Pos

	// sources holds what stands after FROM for each source, by its number.
	sources []string
	opened  map[string]string // the same, by the read

	described map[string][]graph.Field
}

func (r *pythonReader) run(ctx context.Context, handler string, with map[string]any, result any, log func(string)) error {
	if r.scope == nil {
		r.scope = &graph.Scope{Run: &graph.Run{}}
	}
	r.opened, r.described = map[string]string{}, map[string][]graph.Field{}
	services := python.DataServices(r.scope)
	services["project"] = python.Serve(func(context.Context, struct{}) (any, error) { return r.describe(), nil })
	services["load"] = python.Serve(func(ctx context.Context, _ struct{}) (any, error) {
		_, err := r.inspect(ctx, "declare", nil, r.pos, &declarations{})
		return nil, err
	})
	services["need_data"] = python.Serve(func(ctx context.Context, _ struct{}) (any, error) {
		return nil, r.workers.NeedData(ctx, r.scope, r.pos, r.name)
	})
	services["translate"] = python.Serve(func(ctx context.Context, q pythonSQL) (any, error) { return r.translate(ctx, q) })
	services["reads"], services["open"], services["query"] = python.Serve(r.reads), python.Serve(r.open), python.Serve(r.query)
	services["adopt"], services["list"] = python.Serve(r.adopt), python.Serve(r.list)
	services["mount"] = python.Serve(func(_ context.Context, at struct{ Path string }) (any, error) {
		return r.project.DataPath("dbfs:" + strings.TrimPrefix(at.Path, "dbfs:"))
	})
	services["mounts"] = python.Serve(func(context.Context, struct{}) (any, error) { return r.project.Mounts(), nil })
	job := python.Job{Handler: "spark.pipeline." + handler, With: with, Name: r.name, Pos: r.pos, Log: log, Host: r.scope.Host, Services: services}
	return r.workers.Run(ctx, job, result)
}

func (r *pythonReader) parse(q pythonSQL) (*sparksql.Query, error) {
	if q.At.File == "" {
		return sparksql.ParseQuery(diag.Generated(q.SQL, r.pos), r.dialect)
	}
	return sparksql.ParseQuery(quoted(q.SQL, r.workers.Locate(q.At)), r.dialect)
}

// reads lists what a query reads besides its DataFrames.
func (r *pythonReader) reads(_ context.Context, q pythonSQL) (any, error) {
	parsed, err := r.parse(q)
	if err != nil {
		return nil, err
	}
	var reads []pythonRead
	for _, read := range parsed.Reads {
		if _, isView := q.view(read); !isView {
			reads = append(reads, pythonRead{Read: declaredRead(read, q.In), At: q.At})
		}
	}
	return reads, nil
}

// translate returns a query in the engine's SQL.
func (r *pythonReader) translate(ctx context.Context, q pythonSQL) (string, error) {
	parsed, err := r.parse(q)
	if err != nil {
		return "", err
	}
	var first error // as it is, for the runner may know it
	from := func(read sparksql.Read) (string, error) {
		number, numbered := strings.CutPrefix(Name(read.Name).String(), sourcePrefix)
		if n, _ := strconv.Atoi(number); numbered && n < len(r.sources) {
			return r.sources[n], nil
		}
		if view, isView := q.view(read); isView {
			sql, err := r.translate(ctx, pythonSQL{SQL: view, In: q.In})
			return "(\n" + sql + "\n)", err
		}
		return r.from(ctx, declaredRead(read, q.In))
	}
	sql, err := parsed.Render(func(read sparksql.Read) (sql string, _ error) {
		if first == nil {
			sql, first = from(read)
		}
		return sql, first
	}, func(query diag.Text) ([]graph.Field, error) { return r.fields(ctx, query) })
	if all := diag.List(nil); errors.As(err, &all) {
		err = all[0] // an exception has one place
	}
	return sql.Body, cmp.Or(first, err)
}

// fields describes a query once for the job, since each step of a DataFrame repeats those before it.
func (r *pythonReader) fields(ctx context.Context, query diag.Text) ([]graph.Field, error) {
	if known, ok := r.described[query.Body]; ok {
		return known, nil
	}
	fields, err := r.scope.Describer(ctx)(query)
	if err == nil {
		r.described[query.Body] = fields
	}
	return fields, err
}

func (r *pythonReader) open(ctx context.Context, given pythonRead) (any, error) {
	read := r.read(given)
	from, err := r.from(ctx, read)
	if err != nil {
		return nil, err
	}
	opened, err := r.add(ctx, from)
	opened.Metadata = read.Metadata
	return opened, err
}

func (r *pythonReader) query(ctx context.Context, q pythonSQL) (any, error) {
	sql, err := r.translate(ctx, q)
	if err != nil {
		return nil, err
	}
	return r.add(ctx, "(\n"+sql+"\n)")
}

// adopt takes the rows that Python has made, of those of a query if there is a Source.
func (r *pythonReader) adopt(ctx context.Context, rows struct {
	SQL, Source string
	AcrossRows  bool
}) (any, error) {
	return r.add(ctx, r.scope.Host.Derived("("+rows.SQL+")", rows.Source, rows.AcrossRows))
}

func (r *pythonReader) add(ctx context.Context, from string) (source, error) {
	fields, err := r.scope.Session.Describe(ctx, diag.Plain("select * from "+from+" as source"))
	added := source{Name: sourcePrefix + strconv.Itoa(len(r.sources))}
	for _, field := range fields {
		added.Columns = append(added.Columns, field.Name)
	}
	r.sources = append(r.sources, from)
	return added, err
}

// from returns what stands after FROM for a read, complete in itself, so that it can run alone.
func (r *pythonReader) from(ctx context.Context, read Read) (string, error) {
	encoded, _ := json.Marshal(pythonRead{Read: read}) // plain data
	if known, ok := r.opened[string(encoded)]; ok {
		return known, nil
	}
	if r.scope.Session == nil {
		return "", diag.Errorf(read.Pos, "this command cannot read data while the pipeline's files load")
	}
	if r.scope.Graph == nil && len(read.Table) > 0 {
		return r.storedBeforehand(ctx, read)
	}
	input, err := r.Input(read)
	if err == nil {
		err = r.await(ctx, input)
	}
	if err != nil {
		return "", err
	}
	var from string
	query, err := r.scope.CompilePart(ctx, graph.TemplateFunc(func(ctx context.Context, scope *graph.Scope) (_ diag.Text, err error) {
		from, err = scope.Read(ctx, input)
		return diag.Plain("select * from " + from), err
	}))
	if query.Body != "select * from "+from {
		from = "(\n" + query.Body + "\n)"
	}
	if err == nil && r.scope.Host == nil && input.Node != nil {
		err = r.needColumns(ctx, input.Node, query)
	}
	if err == nil {
		r.opened[string(encoded)] = from
	}
	return from, err
}

// await makes sure that this run has built what an input reads, even if no edge says so.
func (r *pythonReader) await(ctx context.Context, input graph.Input) error {
	if r.scope.Host == nil || r.scope.Graph == nil {
		return nil
	}
	for _, node := range r.linked.parentsFor(input) {
		if err := r.scope.Host.Await(ctx, node); err != nil {
			return diag.Wrap(input.Pos, err)
		}
	}
	return nil
}

// needColumns is for the commands that build nothing, and so may find an input missing.
func (r *pythonReader) needColumns(ctx context.Context, node *graph.Node, query diag.Text) error {
	if !node.Inlined() {
		if stored, err := r.scope.Session.Lookup(ctx, node.Relation); stored != nil || err != nil {
			return err
		}
	}
	if _, err := r.scope.Session.Describe(ctx, query); err != nil {
		return &diag.Message{Pos: r.pos, Text: "its SQL depends on the columns of " + node.Name + ", which are not known before a build", Cause: graph.ErrNeedsData}
	}
	return nil
}

// storedBeforehand reads a table while the files load, when no node exists yet.
func (r *pythonReader) storedBeforehand(ctx context.Context, read Read) (string, error) {
	if err := checkName(read.Table, read.Pos); err != nil {
		return "", err
	}
	relation, _ := newNames(r.project, nil).relation(read.Table, read.In)
	stored, err := r.scope.Session.Lookup(ctx, relation)
	if stored == nil && err == nil {
		err = diag.Errorf(read.Pos, "there is no table %s, and this line runs before anything is built", relation).
			WithHint("read it inside a dataset's function, or read a file here")
	}
	return relation.SQL(), err
}

// list serves dbutils.fs.ls. It returns nil for a path that does not exist.
func (r *pythonReader) list(ctx context.Context, at struct{ Path string }) (any, error) {
	location, err := r.project.DataPath(at.Path)
	if err != nil {
		return nil, err
	}
	if r.project.Options.Outside == nil {
		return nil, errors.New("this command cannot list files")
	}
	files, err := r.project.Options.Outside.List(ctx, location)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	entries := [][]any{}
	for _, file := range files {
		path := strings.TrimSuffix(at.Path, "/") + "/" + file.Name
		if file.Name == "" {
			path, file.Name = at.Path, at.Path[strings.LastIndexByte(at.Path, '/')+1:]
		}
		entries = append(entries, []any{path, file.Name, file.Size, max(0, file.Modified.UnixMilli())})
	}
	slices.SortFunc(entries, func(a, b []any) int { return strings.Compare(a[1].(string), b[1].(string)) })
	return entries, err
}
