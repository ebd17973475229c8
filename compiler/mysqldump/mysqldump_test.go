package mysqldump

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"xform/compiler/diag"
	"xform/compiler/project"
	"xform/compiler/yamldoc"
)

type noGlobals struct{}

func (noGlobals) Lookup(string) (any, bool) { return nil, false }

// sources imports a dump, and reads the result as a project would.
func sources(dump string) (*yamldoc.Node, error) {
	var schema Schema
	if err := schema.Read("dump.sql", strings.NewReader(dump), "db"); err != nil {
		return nil, err
	}
	text, _ := schema.Sources()
	document, err := yamldoc.Parse(&diag.File{Path: "sources.yml", Text: text})
	if err != nil {
		return nil, err
	}
	return project.RenderNode(document.Get("sources"), noGlobals{})
}

func firstColumn(t interface{ Fatal(...any) }, dump string) *yamldoc.Node {
	all, err := sources(dump)
	if err != nil {
		t.Fatal(dump, err)
	}
	return all.Items[0].Get("tables").Items[0].Get("columns").Items[0]
}

func TestTypes(t *testing.T) {
	for definition, want := range map[string]string{
		"bool": "boolean", "tinyint(4)": "tinyint", "tinyint(1) unsigned": "utinyint", "smallint zerofill": "usmallint", "mediumint": "integer",
		"serial": "ubigint", "bigint(20) /*T![auto_rand] AUTO_RANDOM(5) */": "bigint", "year": "smallint", "bit(1)": "boolean", "bit(9)": "blob",
		"decimal": "decimal(10,0)", "numeric(12, 2) unsigned default 1.5": "decimal(12,2)", "decimal(65,30)": "double", "float(7,2)": "float", "float(30)": "double",
		"date default (curdate() + interval 1 day)": "date", "time(3)": "time", "datetime(6) default current_timestamp(6) on update current_timestamp(6)": "timestamp",
		"timestamp null": "timestamptz", "json check (json_valid(c))": "json", "enum('a)', 'b''')": "varchar", "set('a')": "varchar",
		"varchar(9) character set utf16 collate utf16_bin": "varchar", "longtext": "varchar", "char(2) character set binary": "blob", "varbinary(16)": "blob",
		"mediumblob": "blob", "point not null /*!80003 SRID 4326 */": "blob", "uuid default uuid()": "varchar", "vector(3)": "float[]",
		"int generated always as (json_value(j, '$.a' returning signed)) virtual": "integer", "int invisible": "integer",
	} {
		if got := firstColumn(t, "create table t (c "+definition+") engine=Aria page_checksum=1").Get("data_type").Text(); got != want {
			t.Errorf("%s is %s, want %s", definition, got, want)
		}
	}
}

func TestALastLineEndIsKept(t *testing.T) {
	if got := firstColumn(t, `create table t (c int comment 'two\nlines\n')`).Get("description").Value(); got != "two\nlines\n" {
		t.Errorf("the comment became %#v", got)
	}
}

func TestNamesAndCommentsStayText(t *testing.T) {
	pieces := []string{"{{", "}}", "{%", "{#", "'", `"`, "`", `\`, ": ", " #", "\n", ";", "-- ", "/*", "*/", "yes", "null", "1", "1e3", "2024-01-01", "é", "a", "~", "\t"}
	text := rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 5), func(parts []string) string { return strings.Join(parts, "") })
	rapid.Check(t, func(t *rapid.T) {
		name, comment := text.Draw(t, "name"), text.Draw(t, "comment")
		column := firstColumn(t, "create table t (`"+strings.ReplaceAll(name, "`", "``")+"` int primary key comment '"+
			strings.NewReplacer(`\`, `\\`, "'", "''").Replace(comment)+"');")
		if got := column.Get("name").Value(); got != name {
			t.Fatalf("the name %q became %#v", name, got)
		}
		if got := column.Get("description").Value(); got != comment {
			t.Fatalf("the comment %q became %#v", comment, got)
		}
	})
}

func FuzzRead(f *testing.F) {
	f.Add("use a; create table t (id int primary key, p int references t, unique (id, p)); alter table t change id k int first, rename to u;")
	f.Add("DELIMITER $$\n/*!50001 create view v (x) as select t.* from t union select 1 */$$ drop index i on t")
	f.Fuzz(func(t *testing.T, dump string) {
		var schema Schema
		if schema.Read("dump.sql", strings.NewReader(dump), "db") != nil {
			return
		}
		text, _ := schema.Sources()
		if _, err := yamldoc.Parse(&diag.File{Path: "sources.yml", Text: text}); err != nil {
			t.Fatal(err)
		}
	})
}
