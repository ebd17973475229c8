package production

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/compiler/project"
	"xform/compiler/sqlscan"
	"xform/compiler/state"
	"xform/materialize"
	"xform/materialize/engine"
)

// onCluster is Attach where a target is a cluster's. One statement must read both.
func onCluster(into, from project.Target, relations map[string]graph.Relation) (*materialize.Deferral, error) {
	switch {
	case into.Cluster == nil || from.Cluster == nil:
		return nil, diag.Errorf(from.Pos, "xform does not support reading the %s target '%s' from the %s target '%s'", from.Type, from.Name, into.Type, into.Name).
			WithHint("choose two targets of one type")
	case !strings.EqualFold(into.Cluster.URL, from.Cluster.URL):
		return nil, diag.Errorf(from.Pos, "xform does not support reading the target '%s' from '%s', which is on another cluster", from.Name, into.Name).
			WithHint("if this cluster has the same tables, add a target with its host and the catalog and schema of '%s'", from.Name)
	}
	deferral := Unchanged(relations)
	deferral.Origin = "the target '" + from.Name + "'"
	return deferral, nil
}

// abandonedAfter is the age at which scratch schemas count as those of a run that was killed.
const abandonedAfter = 24 * time.Hour

// Schemas is the scratch schemas of one trial on a cluster.
type Schemas struct {
	// Target writes only in them.
	Target project.Target
	own    project.Target
}

// MoveToScratch points the nodes of g that write at scratch schemas, and its sources at where the
// deferral has them. Nothing may have rendered from g for a run yet.
func MoveToScratch(own project.Target, g *graph.Graph, deferral *materialize.Deferral) *Schemas {
	scratch := &project.Scratch{
		Name:      fmt.Sprintf("xform_ci_%010d_%s", time.Now().Unix(), strings.ToLower(rand.Text()[:8])),
		Databases: []string{strings.ToLower(own.Database)},
	}
	fillers, quarantines := state.Fillers(g), map[graph.Relation]bool{}
	for _, node := range g.Nodes {
		if quarantine, kept := node.Quarantine(); kept {
			quarantines[quarantine.Key()] = true
		}
	}
	for _, node := range g.Nodes {
		if node.Kind == graph.Source && fillers[node] == nil && !quarantines[node.Relation.Key()] {
			if there, known := deferral.Relations[node.ID]; known {
				node.Relation = there.Stored
			}
			continue
		}
		if node.Relation.Schema == "" {
			continue
		}
		node.Relation.Schema = scratch.Schema(node.Relation.Schema)
		if database := strings.ToLower(node.Relation.Database); node.Builds() && database != "" && !slices.Contains(scratch.Databases, database) {
			scratch.Databases = append(scratch.Databases, database)
		}
		node.Config.Grants = nil
		node.Config.Properties = slices.DeleteFunc(slices.Clone(node.Config.Properties), func(p graph.Property) bool { return strings.HasSuffix(p.Name, "location") })
	}
	target, cluster := own, *own.Cluster
	cluster.Scratch, target.Cluster, target.Schema = scratch, &cluster, scratch.Schema(own.Schema)
	return &Schemas{Target: target, own: own}
}

// inEach calls do for each catalog of the scratch schemas, on a connection that is not confined.
func (s *Schemas) inEach(ctx context.Context, do func(conn engine.Conn, database string) error) error {
	cluster := materialize.Open(s.own)
	conn, err := cluster.Connect(ctx)
	if err != nil {
		return err
	}
	for _, database := range s.Target.Cluster.Scratch.Databases {
		if native, nativeErr := conn.Native(ctx, database); native {
			err = errors.Join(err, do(conn, database))
		} else {
			err = errors.Join(err, nativeErr)
		}
	}
	conn.Release()
	return errors.Join(err, cluster.Close())
}

// CopyLedger gives the trial's ledger what the catalogs' own say of production's tables.
func (s *Schemas) CopyLedger(ctx context.Context) error {
	return s.inEach(ctx, func(conn engine.Conn, database string) error {
		from := graph.Relation{Database: database, Schema: graph.LedgerSchema, Name: "format"}
		to := graph.Relation{Database: database, Schema: s.Target.Cluster.Scratch.Schema(graph.LedgerSchema)}
		if stored, err := conn.Lookup(ctx, from); stored == nil {
			return err
		}
		err := conn.CreateSchemas(ctx, []graph.Relation{to})
		for _, table := range [...]struct{ name, rows string }{{"builds", "true"}, {"facts", "false"}, {"format", "true"}} {
			if from.Name, to.Name = table.name, table.name; err == nil {
				_, err = conn.Run(ctx, diag.Plain("create table "+to.SQL()+" as select * from "+from.SQL()+" where "+table.rows))
			}
		}
		return err
	})
}

// Drop removes the scratch schemas, even if ctx has ended, and those that killed trials have left.
func (s *Schemas) Drop(ctx context.Context) error {
	ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Minute)
	defer stop()
	scratch, anyTrial := s.Target.Cluster.Scratch, regexp.MustCompile(`^xform_ci_(\d{10})_[a-z2-7]{8}_`)
	err := s.inEach(ctx, func(conn engine.Conn, database string) error {
		rows, err := conn.Run(ctx, diag.Plain("select schema_name from "+sqlscan.QuoteName(database)+".information_schema.schemata where starts_with(schema_name, 'xform_ci_')"))
		if err != nil {
			return err
		}
		for _, row := range rows.Values {
			schema := graph.Relation{Database: database, Schema: graph.CellText(row[0], "")}
			match := anyTrial.FindStringSubmatch(schema.Schema)
			if match == nil {
				continue
			}
			made, _ := strconv.ParseInt(match[1], 10, 64) // it is ten digits
			if own := scratch.Owns(schema.Schema); own || time.Since(time.Unix(made, 0)) > abandonedAfter {
				// Another user's leftovers may be out of reach.
				if _, dropErr := conn.Run(ctx, diag.Plain("drop schema if exists "+schema.SQL()+" cascade")); own {
					err = errors.Join(err, dropErr)
				}
			}
		}
		return err
	})
	if err != nil {
		return diag.Errorf(diag.Pos{}, "the scratch schemas %s_* may remain: %s", scratch.Name, diag.Wrap(diag.Pos{}, err).Text).
			WithHint("`xform ci` drops them once they are a day old")
	}
	return nil
}
