{# SQL for materializations and strategies that projects write themselves. #}

{% macro get_incremental_default_sql(arg_dict) %}{{ return(adapter.dispatch('get_incremental_default_sql', 'dbt')(arg_dict)) }}{% endmacro %}
{% macro default__get_incremental_default_sql(arg_dict) %}{{ get_incremental_append_sql(arg_dict) }}{% endmacro %}
{% macro duckdb__get_incremental_default_sql(arg_dict) %}{{ get_incremental_delete_insert_sql(arg_dict) }}{% endmacro %}
{% macro get_incremental_append_sql(arg_dict) %}{{ return(adapter.dispatch('get_incremental_append_sql', 'dbt')(arg_dict)) }}{% endmacro %}
{% macro default__get_incremental_append_sql(arg_dict) %}{{ get_insert_into_sql(arg_dict.target_relation, arg_dict.temp_relation, arg_dict.dest_columns) }}{% endmacro %}
{% macro get_incremental_delete_insert_sql(arg_dict) %}{{ return(adapter.dispatch('get_incremental_delete_insert_sql', 'dbt')(arg_dict)) }}{% endmacro %}
{% macro default__get_incremental_delete_insert_sql(arg_dict) %}{{ get_delete_insert_merge_sql(arg_dict.target_relation, arg_dict.temp_relation, arg_dict.unique_key, arg_dict.dest_columns, arg_dict.incremental_predicates) }}{% endmacro %}
{% macro get_incremental_merge_sql(arg_dict) %}{{ return(adapter.dispatch('get_incremental_merge_sql', 'dbt')(arg_dict)) }}{% endmacro %}
{% macro default__get_incremental_merge_sql(arg_dict) %}{{ get_merge_sql(arg_dict.target_relation, arg_dict.temp_relation, arg_dict.unique_key, arg_dict.dest_columns, arg_dict.incremental_predicates) }}{% endmacro %}
{% macro get_incremental_insert_overwrite_sql(arg_dict) %}{{ return(adapter.dispatch('get_incremental_insert_overwrite_sql', 'dbt')(arg_dict)) }}{% endmacro %}
{% macro default__get_incremental_insert_overwrite_sql(arg_dict) %}{{ get_insert_overwrite_merge_sql(arg_dict.target_relation, arg_dict.temp_relation, arg_dict.dest_columns, arg_dict.incremental_predicates) }}{% endmacro %}

{% macro _as_list(one_or_many) %}{{ return([] if not one_or_many else [one_or_many] if one_or_many is string else one_or_many | list) }}{% endmacro %}
{% macro _and_each(conditions) %}{% for condition in _as_list(conditions) %} and ({{ condition }}){% endfor %}{% endmacro %}
{% macro _keys_match(unique_key, table_alias) %}{% for key in _as_list(unique_key) %}{{ '' if loop.first else ' and ' }}DBT_INTERNAL_SOURCE.{{ key }} = {{ table_alias }}.{{ key }}{% else %}false{% endfor %}{% endmacro %}

{% macro get_insert_into_sql(target_relation, temp_relation, dest_columns) %}
{% set names = get_quoted_csv(get_list_of_column_names(dest_columns)) %}
insert into {{ target_relation }} ({{ names }}) select {{ names }} from {{ temp_relation }}
{% endmacro %}

{% macro get_delete_insert_merge_sql(target, source, unique_key, dest_columns, incremental_predicates=none) %}{{ return(adapter.dispatch('get_delete_insert_merge_sql', 'dbt')(target, source, unique_key, dest_columns, incremental_predicates)) }}{% endmacro %}
{% macro default__get_delete_insert_merge_sql(target, source, unique_key, dest_columns, incremental_predicates) %}
{% if unique_key is string and unique_key %}{# A single key may be an expression, which no alias can precede. #}
delete from {{ target }} where ({{ unique_key }}) in (select ({{ unique_key }}) from {{ source }}){{ _and_each(incremental_predicates) }};
{% elif unique_key %}
delete from {{ target }} as DBT_INCREMENTAL_TARGET
where exists (from {{ source }} as DBT_INTERNAL_SOURCE where {{ _keys_match(unique_key, 'DBT_INCREMENTAL_TARGET') }}){{ _and_each(incremental_predicates) }};
{% endif %}
{{ get_insert_into_sql(target, source, dest_columns) }}
{% endmacro %}

{% macro get_insert_overwrite_merge_sql(target, source, dest_columns, predicates, include_sql_header=false) %}{{ return(adapter.dispatch('get_insert_overwrite_merge_sql', 'dbt')(target, source, dest_columns, predicates, include_sql_header)) }}{% endmacro %}
{% macro default__get_insert_overwrite_merge_sql(target, source, dest_columns, predicates, include_sql_header) %}
{{ include_sql_header and config.get('sql_header') or '' }}
delete from {{ target }} as DBT_INTERNAL_DEST where true{{ _and_each(predicates) }};
{{ get_insert_into_sql(target, source, dest_columns) }}
{% endmacro %}

{# Changes of schema. #}

{% macro incremental_validate_on_schema_change(on_schema_change, default='ignore') %}
  {{ return(on_schema_change if on_schema_change in ('ignore', 'fail', 'append_new_columns', 'sync_all_columns') else default) }}
{% endmacro %}

{% macro diff_columns(source_columns, target_columns) %}{{ return(source_columns | rejectattr('name', 'in', get_list_of_column_names(target_columns)) | list) }}{% endmacro %}
{% macro diff_column_data_types(source_columns, target_columns) %}{{ return(adapter.dispatch('diff_column_data_types', 'dbt')(source_columns, target_columns)) }}{% endmacro %}
{% macro default__diff_column_data_types(source_columns, target_columns) %}
  {% set retyped = [] %}
  {% for new in source_columns %}
    {% for old in target_columns if old.name == new.name and old.data_type != new.data_type and not new.can_expand_to(old) %}
      {% do retyped.append({'column_name': old.name, 'new_type': new.data_type}) %}
    {% endfor %}
  {% endfor %}
  {{ return(retyped) }}
{% endmacro %}

{% macro check_for_schema_changes(source_relation, target_relation) %}{{ return(adapter.dispatch('check_for_schema_changes', 'dbt')(source_relation, target_relation)) }}{% endmacro %}
{% macro default__check_for_schema_changes(source_relation, target_relation) %}
  {% set new, old = adapter.get_columns_in_relation(source_relation), adapter.get_columns_in_relation(target_relation) %}
  {% set added, lost, retyped = diff_columns(new, old), diff_columns(old, new), diff_column_data_types(new, old) %}
  {{ return({'schema_changed': (added + lost + retyped) != [], 'source_not_in_target': added, 'target_not_in_source': lost,
    'source_columns': new, 'target_columns': old, 'new_target_types': retyped}) }}
{% endmacro %}

{% macro sync_column_schemas(on_schema_change, target_relation, schema_changes_dict) %}{{ return(adapter.dispatch('sync_column_schemas', 'dbt')(on_schema_change, target_relation, schema_changes_dict)) }}{% endmacro %}
{% macro default__sync_column_schemas(on_schema_change, target_relation, schema_changes_dict) %}
  {% set changes, all = schema_changes_dict, on_schema_change == 'sync_all_columns' %}
  {% set reindex = all and (changes.target_not_in_source or changes.new_target_types) %}
  {% if reindex %}{% do drop_indexes_on_relation(target_relation) %}{% endif %}
  {% if all or on_schema_change == 'append_new_columns' %}
    {% do alter_relation_add_remove_columns(target_relation, changes.source_not_in_target, changes.target_not_in_source if all else none) %}
  {% endif %}
  {% for change in changes.new_target_types if all %}{% do alter_column_type(target_relation, change.column_name, change.new_type) %}{% endfor %}
  {% if reindex %}{% do create_indexes(target_relation) %}{% endif %}
{% endmacro %}

{% macro process_schema_changes(on_schema_change, source_relation, target_relation) %}{{ return(adapter.dispatch('process_schema_changes', 'dbt')(on_schema_change, source_relation, target_relation)) }}{% endmacro %}
{% macro default__process_schema_changes(on_schema_change, source_relation, target_relation) %}
  {% if on_schema_change == 'ignore' %}{{ return({}) }}{% endif %}
  {% set changes = check_for_schema_changes(source_relation, target_relation) %}
  {% if not changes.source_columns %}{% do exceptions.missing_relation(source_relation) %}{% endif %}
  {% if changes.schema_changed and on_schema_change == 'fail' %}
    {% do exceptions.raise_compiler_error('the columns of ' ~ target_relation ~ ' differ from those of its query: new ' ~ get_list_of_column_names(changes.source_not_in_target)
      ~ ', lost ' ~ get_list_of_column_names(changes.target_not_in_source) ~ ', of another type ' ~ changes.new_target_types | map(attribute='column_name') | list
      ~ '; run with --full-refresh, or change on_schema_change') %}
  {% endif %}
  {% if changes.schema_changed %}{% do sync_column_schemas(on_schema_change, target_relation, changes) %}{% endif %}
  {{ return(changes.source_columns) }}
{% endmacro %}

{# Snapshots. #}

{% macro snapshot_get_time() %}{{ return(adapter.dispatch('snapshot_get_time', 'dbt')()) }}{% endmacro %}
{% macro default__snapshot_get_time() %}{{ current_timestamp() }}{% endmacro %}
{% macro duckdb__snapshot_get_time() %}{{ current_timestamp() }}::timestamp{% endmacro %}
{% macro snapshot_string_as_time(timestamp) %}{{ return(adapter.dispatch('snapshot_string_as_time', 'dbt')(timestamp)) }}{% endmacro %}
{% macro default__snapshot_string_as_time(timestamp) %}timestamp '{{ timestamp }}'{% endmacro %}
{% macro snapshot_hash_arguments(args) %}{{ return(adapter.dispatch('snapshot_hash_arguments', 'dbt')(args)) }}{% endmacro %}
{% macro default__snapshot_hash_arguments(args) %}md5({% for part in args %}{{ '' if loop.first else " || '|' || " }}coalesce(cast({{ part }} as varchar), ''){% endfor %}){% endmacro %}
{% macro get_true_sql() %}{{ return(adapter.dispatch('get_true_sql', 'dbt')()) }}{% endmacro %}
{% macro default__get_true_sql() %}TRUE{% endmacro %}
