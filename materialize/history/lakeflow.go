package history

import (
	"context"
	"fmt"
	"strings"

	"xform/compiler/graph"
	"xform/compiler/sqlscan"
)

// EventLog returns, to stand after FROM, the log in the columns of Lakeflow's event_log(). With a
// node it keeps the runs' events and that node's.
func EventLog(ctx context.Context, session graph.Session, database string, node *graph.Node) (string, error) {
	stored, err := session.Lookup(ctx, Table(database))
	log := Table(database).SQL()
	if stored == nil {
		log = emptyLog()
	}
	filter := ""
	if node != nil {
		filter = " where node_id is null or node_id = " + sqlscan.QuoteString(node.ID)
	}
	return fmt.Sprintf(lakeflowEvents, log, filter), err
}

func emptyLog() string {
	var cells []string
	for column := range strings.SplitSeq(columns, ",") {
		words := strings.Fields(column)
		cells = append(cells, fmt.Sprintf("cast(null as %s) as %s", words[1], words[0]))
	}
	return "(select " + strings.Join(cells, ", ") + " where false)"
}

// A run gives the events create_update and update_progress, and a node flow_definition and flow_progress.
const lakeflowEvents = `(with log as (select * from %s%s),
tallies as (
  select run_id, node_id, list({'name': name, 'dataset': split_part(relation, '.', -1), 'passed_records': passed, 'failed_records': failed} order by name) as expectations
  from log where event_type = 'expectation' group by all),
events as (
  select run_id, null as flow_id, null as flow, started_at as happened, 'create_update' as kind, 'success' as status, 'Update ' || run_id || ' started.' as said,
    json_object('create_update', json_object('cause', name)) as details
  from log where event_type = 'run'
  union all
  select run_id, null, null, finished_at, 'update_progress', status, coalesce(message, 'Update ' || run_id || ' ended.'),
    json_object('update_progress', json_object('state', case status when 'error' then 'FAILED' when 'interrupted' then 'CANCELED' else 'COMPLETED' end))
  from log where event_type = 'run'
  union all
  select run_id, node_id, name, coalesce(started_at, run_started_at), 'flow_definition', 'success', 'Flow ''' || name || ''' is defined.',
    json_object('flow_definition', json_object('output_dataset', name,
      'input_datasets', [regexp_replace(parent, '^[^.]*[.][^.]*[.]', '') for parent in coalesce(json_extract_string(details, '$.reads[*]'), [])],
      'flow_type', case when json_extract_string(details, '$.method') in ('streaming_table', 'incremental', 'snapshot') then 'APPEND' else 'COMPLETE' end))
  from log where event_type = 'node' and json_exists(details, '$.method')
  union all
  select run_id, node_id, name, coalesce(finished_at, run_started_at), 'flow_progress', status, coalesce(message, 'Flow ''' || name || ''' has completed.'),
    json_object('flow_progress', json_merge_patch('{}', json_object(
      'status', case when status in ('success', 'warn', 'pass') then 'COMPLETED' when status = 'skipped' then 'SKIPPED' else 'FAILED' end,
      'metrics', case when rows_written is not null then json_object('num_output_rows', rows_written) end,
      'data_quality', case when expectations is not null then json_object('dropped_records', rows_dropped, 'expectations', expectations) end)))
  from log left join tallies using (run_id, node_id) where event_type = 'node' and relation is not null)
select md5(concat_ws('/', run_id, kind, flow_id, happened)) as id,
  {'data_plane_id': {'instance': run_id, 'seq_no': epoch_us(happened)}, 'control_plane_seq_no': epoch_us(happened)} as sequence,
  {'update_id': run_id, 'flow_name': flow, 'flow_id': flow_id, 'dataset_name': flow, 'table_name': flow,
    'pipeline_id': current_database(), 'pipeline_name': current_database(), 'pipeline_type': null::varchar, 'batch_id': null::bigint,
    'cloud': null::varchar, 'region': null::varchar, 'org_id': null::bigint, 'cluster_id': null::varchar, 'request_id': null::varchar} as origin,
  happened as "timestamp", said as message,
  case when status in ('success', 'pass') then 'INFO' when status in ('warn', 'skipped', 'interrupted') then 'WARN' else 'ERROR' end as level,
  'STABLE' as maturity_level,
  case when level = 'ERROR' then {'fatal': true, 'exceptions': [{'message': said}]} end as error,
  cast(details as varchar) as details, kind as event_type
from events)`
