package graph

import (
	"time"

	"xform/compiler/diag"
	"xform/compiler/value"
)

// Materialization is what building a node makes.
type Materialization string

// The materializations.
const (
	View        Materialization = "view"
	Table       Materialization = "table"
	Incremental Materialization = "incremental"
	Ephemeral   Materialization = "ephemeral"
	External    Materialization = "external" // a file, and a view of it
	SeedTable   Materialization = "seed"
	History     Materialization = "snapshot"
	Streaming   Materialization = "streaming_table"
	Script      Materialization = "script" // statements that run as they are
	Custom      Materialization = "custom" // the project's own, through Config.Materializer
)

// Config is how a node is built, in terms common to all dialects.
type Config struct {
	Materialized Materialization
	Materializer Materializer
	// FullRefresh, when set, overrides the --full-refresh flag.
	FullRefresh *bool
	// UniqueKey holds column names or expressions.
	UniqueKey []string
	// EventTime is the column by which a batch filters this node when it reads it.
	EventTime string

	Incremental IncrementalConfig
	Snapshot    *SnapshotConfig
	External    *ExternalConfig
	Seed        *SeedConfig
	Stream      *StreamConfig

	// Shape, if set, fixes the table's columns.
	Shape        Shape
	Expectations []Expectation

	Header    string // statements that run just before the query, on its connection
	PreHooks  []Hook
	PostHooks []Hook
	Indexes   []Index
	// Properties are those of an Iceberg table, such as its partitioning.
	Properties []Property `json:",omitempty"`
	// InvokerRights has a view read its inputs as its reader, and not as its maker.
	InvokerRights bool `json:",omitempty"`
	// KeepExisting builds a table only if there is none of its name.
	KeepExisting bool `json:",omitempty"`
	// Grants is nil where privileges are left alone. A change to them needs no build.
	Grants *Grants `json:"-"`

	// Contract demands exactly the declared columns and types, and enforces the constraints.
	Contract    bool
	Constraints []Constraint
	// CheckTypes demands the declared type of each column that has one, and allows others.
	CheckTypes bool
	// CommentRelation and CommentColumns store the descriptions in the database.
	CommentRelation, CommentColumns bool
	// NoOutput marks a script that makes no relation of its own.
	NoOutput bool
}

// Hook is a script that runs before or after a node's own statements.
type Hook struct {
	Template      Template
	InTransaction bool
}

// Property is a setting of a stored table.
type Property struct {
	Name, SQL string
	Pos       diag.Pos `json:"-"`
}

// Index is an index on a table.
type Index struct {
	Columns []string
	Unique  bool
}

// Strategy is how a batch of rows joins an incremental table.
type Strategy string

// The strategies.
const (
	Append          Strategy = "append"
	Merge           Strategy = "merge"
	DeleteInsert    Strategy = "delete+insert"
	InsertOverwrite Strategy = "insert_overwrite"
	Microbatch      Strategy = "microbatch"
)

// SchemaPolicy says what to do when a batch's columns differ from the table's.
type SchemaPolicy string

// The schema policies.
const (
	SchemaDefault SchemaPolicy = ""       // add new columns; a lost column fails
	SchemaIgnore  SchemaPolicy = "ignore" // leave new columns out; a lost column fails
	SchemaFail    SchemaPolicy = "fail"
	SchemaAppend  SchemaPolicy = "append_new_columns" // add new columns; a lost one gets NULL
	SchemaExtend  SchemaPolicy = "extend"             // add new columns; a lost column fails
	SchemaSync    SchemaPolicy = "sync_all_columns"   // add and drop, but never a key
)

// LogicPolicy says what to do when a model's logic differs from that which built its rows.
type LogicPolicy string

// The logic policies.
const (
	LogicFail    LogicPolicy = "" // spelled "fail"
	LogicAccept  LogicPolicy = "accept"
	LogicRefresh LogicPolicy = "full_refresh"
)

// IncrementalConfig configures an Incremental node. Its front end always names the strategy.
type IncrementalConfig struct {
	Strategy       Strategy
	OnSchemaChange SchemaPolicy
	OnLogicChange  LogicPolicy
	UpdateColumns  []string
	ExcludeColumns []string
	// Predicates narrow the stored rows that a batch may replace. They may call the table
	// DBT_INTERNAL_DEST or DBT_INCREMENTAL_TARGET, and under Merge the batch DBT_INTERNAL_SOURCE.
	Predicates []string
	// UpdateCondition and InsertCondition narrow the two branches of a merge.
	UpdateCondition, InsertCondition string
	// UpdateExpressions gives the SQL that a merge assigns to a column, by column.
	UpdateExpressions *value.Dict
	// Writer, if set, adds a batch in the strategy's place.
	Writer BatchWriter
	// PartitionBy holds the columns or expressions whose values InsertOverwrite replaces.
	PartitionBy []string

	BatchSize string // hour, day, month or year
	Begin     time.Time
	Lookback  int
}

// SnapshotConfig configures a History node.
type SnapshotConfig struct {
	// UpdatedAt is a column or an expression. The check strategy may leave it empty.
	UpdatedAt string
	// ByCheck compares CheckColumns, or all columns if there are none, and not UpdatedAt.
	ByCheck        bool
	CheckColumns   []string
	HardDeletes    string // ignore, invalidate or new_record
	ValidToCurrent string // SQL for the end of an open version; NULL if empty
	Names          SnapshotNames
}

// SnapshotNames holds the names of a snapshot's own columns.
type SnapshotNames struct {
	ID, UpdatedAt, ValidFrom, ValidTo, IsDeleted string
}

// SeedConfig configures a SeedTable node.
type SeedConfig struct {
	File        string // absolute
	Delimiter   string // empty: the header suggests it
	Encoding    string // empty: UTF-8
	ColumnTypes map[string]string
}
