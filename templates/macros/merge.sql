{# MERGE, as the merge_* settings describe it. #}

{% macro get_merge_sql(target, source, unique_key, dest_columns, incremental_predicates=none, predicates=none) %}{{ return(adapter.dispatch('get_merge_sql', 'dbt')(target, source, unique_key, dest_columns, predicates or incremental_predicates)) }}{% endmacro %}
{% macro duckdb__get_merge_sql(target, source, unique_key, dest_columns, incremental_predicates=none) %}{{ return(default__get_merge_sql(target, source, unique_key, dest_columns, incremental_predicates)) }}{% endmacro %}
{% macro default__get_merge_sql(target, source, unique_key, dest_columns, incremental_predicates=none) %}
{% set clauses = config.get('merge_clauses') or {} %}
{% if clauses is not mapping or clauses | reject('in', ['when_matched', 'when_not_matched']) | list %}
  {% do exceptions.raise_compiler_error('merge_clauses must be a mapping with when_matched, when_not_matched or both') %}
{% endif %}
{% set usual_update = {'action': 'update', 'mode': 'explicit', 'condition': config.get('merge_update_condition'), 'update': {
  'include': config.get('merge_update_columns'), 'exclude': config.get('merge_exclude_columns'), 'set_expressions': config.get('merge_update_set_expressions')}} %}
{% set usual_insert = {'action': 'insert', 'condition': config.get('merge_insert_condition')} %}
{{ config.get('sql_header') or '' }}
merge into {{ target }} as DBT_INTERNAL_DEST using {{ source }} as DBT_INTERNAL_SOURCE
on {{ _keys_match(config.get('merge_on_using_columns') or unique_key, 'DBT_INTERNAL_DEST') }}{{ _and_each(incremental_predicates) }}
{% for branch, usual in [('when_matched', usual_update), ('when_not_matched', usual_insert)] %}
  {% for clause in clauses.get(branch, [usual]) %}
    {% if clause is not mapping %}{% do exceptions.raise_compiler_error(branch ~ ' of merge_clauses must be a list of mappings') %}{% endif %}
    {{ branch | replace('_', ' ') }}{{ ' by ' ~ clause.by if clause.by else '' }}{{ _and_each(clause.condition) }}
    then {{ _merge_action(clause, dest_columns) }}
  {% endfor %}
{% endfor %}
{% endmacro %}

{% macro _merge_action(clause, dest_columns) %}
{% set action, mode = clause.action, clause.mode or 'by_name' %}
{% set names = get_list_of_column_names(dest_columns) %}
{% if mode not in ['by_name', 'by_position', 'star', 'explicit'] %}
  {% do exceptions.raise_compiler_error("the mode of a merge clause cannot be '" ~ mode ~ "'; choose by_name, by_position, star or explicit") %}
{% elif action == 'delete' %}delete
{% elif action == 'do_nothing' %}do nothing
{% elif action == 'error' %}error{% if clause.error_message %} '{{ adapter.escape_sql_string(clause.error_message) }}'{% endif %}
{% elif action not in ['update', 'insert'] %}
  {% do exceptions.raise_compiler_error("the action of a merge clause cannot be '" ~ action ~ "'; choose update, insert, delete, do_nothing or error") %}
{% elif mode == 'by_position' %}{{ action }} by position
{% elif action == 'update' and clause.by %}update set {{ _assignments([], clause.set_expressions) }}
{% elif action == 'update' %}
  {% set update = mode == 'explicit' and clause.get('update') or {} %}
  update set {{ _assignments(get_merge_update_columns(update.include, update.exclude, dest_columns), update.set_expressions) }}
{% elif mode == 'explicit' %}insert ({{ clause.insert.columns | join(', ') }}) values ({{ clause.insert['values'] | join(', ') }})
{% else %}insert ({{ get_quoted_csv(names) }}) values (DBT_INTERNAL_SOURCE.{{ dest_columns | map(attribute='quoted') | join(', DBT_INTERNAL_SOURCE.') }})
{% endif %}
{% endmacro %}

{% macro _assignments(copied, expressions) %}
  {% set assigned = {} %}
  {% for column in copied %}{% do assigned.update({column.strip('"') | lower: column ~ ' = DBT_INTERNAL_SOURCE.' ~ column}) %}{% endfor %}
  {% for column, expression in (expressions or {}).items() %}{% do assigned.update({column.strip('"') | lower: column ~ ' = ' ~ expression}) %}{% endfor %}
  {{ return(assigned.values() | join(', ')) }}
{% endmacro %}

{% macro get_merge_update_columns(merge_update_columns, merge_exclude_columns, dest_columns) %}{{ return(adapter.dispatch('get_merge_update_columns', 'dbt')(merge_update_columns, merge_exclude_columns, dest_columns)) }}{% endmacro %}
{% macro default__get_merge_update_columns(merge_update_columns, merge_exclude_columns, dest_columns) %}
  {% if merge_update_columns and merge_exclude_columns %}{% do exceptions.raise_compiler_error('set merge_update_columns or merge_exclude_columns, not both') %}{% endif %}
  {% set excluded = _as_list(merge_exclude_columns) | map('lower') | list %}
  {% set kept = [] %}
  {% for column in dest_columns if column.name | lower not in excluded %}{% do kept.append(column.quoted) %}{% endfor %}
  {{ return(_as_list(merge_update_columns) or kept) }}
{% endmacro %}
