package trino

import (
	"errors"
	"testing"

	"xform/compiler/diag"
	"xform/compiler/project"
	"xform/materialize/engine"
)

func scratchConn() *conn {
	scratch := &project.Scratch{Name: "try", Databases: []string{"lake"}}
	return New(project.Target{Database: "lake", Schema: "try_dev", Cluster: &project.Cluster{Scratch: scratch}}).connect()
}

func TestScratchTargetWritesOnlyItsSchemas(t *testing.T) {
	for sql, allowed := range map[string]bool{
		"select * from prod.t": true,
		"(select 1)":           true,
		"insert into t select * from lake.prod.t":                       true,
		`create or replace table "lake"."TRY_dev"."t" as select 1`:      true,
		"alter table try_dev.a rename to lake.try_dev.b":                true,
		`create schema if not exists "lake"."try_dev"`:                  true,
		"comment on column lake.try_dev.t.c is 'x'":                     true,
		"comment on view try_dev.t is 'x'":                              true,
		"create table t as select * from prod.t where location = 'x'":   true,
		"insert into prod.t select * from try_dev.t":                    false,
		"/* a */ DELETE FROM prod.t":                                    false,
		"merge into prod.t using try_dev.t on true when matched delete": false,
		"alter table try_dev.a rename to prod.b":                        false,
		"create table t with (location = 's3://prod/t') as select 1":    false,
		"create schema try_dev with (location = 's3://prod')":           false,
		"create schema trying":                                          false,
		"drop schema prod cascade":                                      false,
		"drop materialized view if exists prod.v":                       false,
		"comment on column prod.t.c is 'x'":                             false,
		"explain analyze insert into prod.t values 1":                   false,
		"execute immediate 'drop table prod.t'":                         false,
		"call system.rollback_to_snapshot('prod', 't', 1)":              false,
		"grant select on t to reader":                                   false,
		"refresh materialized view prod.v":                              false,
	} {
		if _, err := scratchConn().confined(diag.Plain(sql)); errors.Is(err, engine.ErrConfined) == allowed {
			t.Errorf("%s: %v", sql, err)
		}
	}
}

func TestScratchTargetHasItsOwnLedger(t *testing.T) {
	for sql, want := range map[string]string{
		`insert into "lake"."_xform"."builds" values ('_xform')`:                       `insert into "lake"."try__xform"."builds" values ('_xform')`,
		`select 1 from "lake".information_schema.tables where table_schema = '_xform'`: `select 1 from "lake".information_schema.tables where table_schema = 'try__xform'`,
		`select 1 from "other"."_xform"."builds"`:                                      `select 1 from "other"."_xform"."builds"`,
	} {
		if got, err := scratchConn().confined(diag.Plain(sql)); err != nil || got.Body != want {
			t.Errorf("%s gives %s, %v", sql, got.Body, err)
		}
	}
}
