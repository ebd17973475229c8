{# Reading, changing and describing columns. #}

{% macro get_columns_in_relation(relation) %}{{ return(adapter.dispatch('get_columns_in_relation', 'dbt')(relation)) }}{% endmacro %}
{% macro default__get_columns_in_relation(relation) %}{{ return(describe_relation(relation)) }}{% endmacro %}
{% macro duckdb__get_columns_in_relation(relation) %}{{ return(describe_relation(relation)) }}{% endmacro %}
{% macro sql_convert_columns_in_relation(table) %}
  {% set found = [] %}
  {% for description in table %}{% do found.append(api.Column(*description)) %}{% endfor %}
  {{ return(found) }}
{% endmacro %}
{% macro get_list_of_column_names(columns) %}{{ return(columns | map(attribute='name') | list) }}{% endmacro %}
{% macro get_quoted_csv(column_names) %}{% for name in column_names %}{{ adapter.quote(name) }}{{ '' if loop.last else ', ' }}{% endfor %}{% endmacro %}

{% macro get_empty_subquery_sql(select_sql, select_sql_header=none) %}{{ return(adapter.dispatch('get_empty_subquery_sql', 'dbt')(select_sql, select_sql_header)) }}{% endmacro %}
{% macro default__get_empty_subquery_sql(select_sql, select_sql_header=none) %}
{% if select_sql_header %}{% do run_query(select_sql_header) %}{% endif %}
select * from (
{{ select_sql }}
) as __dbt_sbq where false limit 0
{% endmacro %}
{% macro get_columns_in_query(select_sql) %}{{ return(adapter.dispatch('get_columns_in_query', 'dbt')(select_sql)) }}{% endmacro %}
{% macro default__get_columns_in_query(select_sql) %}{{ return(run_query(get_empty_subquery_sql(select_sql)).column_names | list if execute else []) }}{% endmacro %}
{% macro get_column_schema_from_query(select_sql, select_sql_header=none) %}{{ return(adapter.get_column_schema_from_query(get_empty_subquery_sql(select_sql, select_sql_header))) }}{% endmacro %}

{% macro alter_column_type(relation, column_name, new_column_type) %}{{ return(adapter.dispatch('alter_column_type', 'dbt')(relation, column_name, new_column_type)) }}{% endmacro %}
{% macro default__alter_column_type(relation, column_name, new_column_type) %}
  {% do run_query('alter table ' ~ relation.render() ~ ' alter column ' ~ adapter.quote(column_name) ~ ' set data type ' ~ new_column_type) %}
{% endmacro %}
{% macro alter_relation_add_remove_columns(relation, add_columns=none, remove_columns=none) %}{{ return(adapter.dispatch('alter_relation_add_remove_columns', 'dbt')(relation, add_columns, remove_columns)) }}{% endmacro %}
{% macro default__alter_relation_add_remove_columns(relation, add_columns, remove_columns) %}
  {% for column in add_columns or [] %}{% do run_query('alter table ' ~ relation.render() ~ ' add column ' ~ adapter.quote(column.name) ~ ' ' ~ column.data_type) %}{% endfor %}
  {% for column in remove_columns or [] %}{% do run_query('alter table ' ~ relation.render() ~ ' drop column ' ~ adapter.quote(column.name)) %}{% endfor %}
{% endmacro %}
{% macro create_columns(relation, columns) %}{{ return(adapter.dispatch('create_columns', 'dbt')(relation, columns)) }}{% endmacro %}
{% macro default__create_columns(relation, columns) %}{% do alter_relation_add_remove_columns(relation, columns) %}{% endmacro %}

{# Contracts. #}

{% macro _declared_name(column) %}{{ adapter.quote(column.name) if column.get('quote') else column.name }}{% endmacro %}
{% macro default__get_column_names() %}{% for column in model.columns.values() %}{{ _declared_name(column) }}{{ '' if loop.last else ', ' }}{% endfor %}{% endmacro %}
{% macro get_column_names() %}({{ default__get_column_names() }}){% endmacro %}
{% macro get_select_subquery(sql) %}{{ return(adapter.dispatch('get_select_subquery', 'dbt')(sql)) }}{% endmacro %}
{% macro default__get_select_subquery(sql) %}select {{ default__get_column_names() }} from (
{{ sql }}
) as model_subq{% endmacro %}

{% macro get_empty_schema_sql(columns) %}{{ return(adapter.dispatch('get_empty_schema_sql', 'dbt')(columns)) }}{% endmacro %}
{% macro default__get_empty_schema_sql(columns) %}
{% set untyped = columns.values() | rejectattr('data_type') | map(attribute='name') | list %}
{% if untyped %}{% do exceptions.column_type_missing(untyped) %}{% endif %}
select {% for column in columns.values() %}{{ cast('null', column.data_type) }} as {{ _declared_name(column) }}{{ '' if loop.last else ', ' }}{% endfor %}
{% endmacro %}

{% macro get_table_columns_and_constraints() %}{{ return(adapter.dispatch('get_table_columns_and_constraints', 'dbt')()) }}{% endmacro %}
{% macro default__get_table_columns_and_constraints() %}{{ table_columns_and_constraints() }}{% endmacro %}
{% macro table_columns_and_constraints() -%}
({{ (adapter.render_raw_columns_constraints(model.columns) + adapter.render_raw_model_constraints(model.constraints or [])) | join(', ') }})
{%- endmacro %}

{% macro get_assert_columns_equivalent(sql) %}{{ return(adapter.dispatch('get_assert_columns_equivalent', 'dbt')(sql)) }}{% endmacro %}
{% macro default__get_assert_columns_equivalent(sql) %}{% do assert_columns_equivalent(sql) %}{% endmacro %}
{% macro assert_columns_equivalent(sql) %}
  {% set declared = format_columns(get_column_schema_from_query(get_empty_schema_sql(model.columns))) if model.columns else [] %}
  {% set actual = format_columns(get_column_schema_from_query(sql, config.get('sql_header'))) %}
  {% if declared | map(attribute='formatted') | sort != actual | map(attribute='formatted') | sort %}{% do exceptions.raise_contract_error(declared, actual) %}{% endif %}
{% endmacro %}
{% macro format_columns(columns) %}
  {% set entries = [] %}
  {% for column in columns %}{% do entries.append(adapter.dispatch('format_column', 'dbt')(column)) %}{% endfor %}
  {{ return(entries) }}
{% endmacro %}
{% macro default__format_column(column) %}{{ return({'name': column.name, 'data_type': column.dtype, 'formatted': column.name | lower ~ ' ' ~ column.dtype}) }}{% endmacro %}

{# Descriptions and grants. #}

{% macro persist_docs(relation, model, for_relation=true, for_columns=true) %}{{ return(adapter.dispatch('persist_docs', 'dbt')(relation, model, for_relation, for_columns)) }}{% endmacro %}
{% macro default__persist_docs(relation, model, for_relation, for_columns) %}
  {% set wanted = config.get('persist_docs') or {} %}
  {% if for_relation and wanted.relation and model.description %}{% do run_query(alter_relation_comment(relation, model.description)) %}{% endif %}
  {% set comments = alter_column_comment(relation, model.columns) if for_columns and wanted.columns and model.columns else '' %}
  {% if comments and comments | trim %}{% do run_query(comments) %}{% endif %}
{% endmacro %}
{% macro alter_relation_comment(relation, relation_comment) %}{{ return(adapter.dispatch('alter_relation_comment', 'dbt')(relation, relation_comment)) }}{% endmacro %}
{% macro default__alter_relation_comment(relation, relation_comment) %}
comment on {{ relation.type or 'table' }} {{ relation.render() }} is '{{ adapter.escape_sql_string(relation_comment) }}';
{% endmacro %}
{% macro alter_column_comment(relation, column_dict) %}{{ return(adapter.dispatch('alter_column_comment', 'dbt')(relation, column_dict)) }}{% endmacro %}
{% macro default__alter_column_comment(relation, column_dict) %}
{% set present = adapter.get_columns_in_relation(relation) | map(attribute='name') | map('lower') | list %}
{% for name, column in column_dict.items() if name | lower in present %}
comment on column {{ relation.render() }}.{{ adapter.quote(name) }} is '{{ adapter.escape_sql_string(column.description) }}';
{% endfor %}
{% endmacro %}

{% macro copy_grants() %}{{ return(adapter.dispatch('copy_grants', 'dbt')()) }}{% endmacro %}
{% macro default__copy_grants() %}{{ return(true) }}{% endmacro %}
{% macro should_revoke(existing_relation, full_refresh_mode=true) %}{{ return((not full_refresh_mode or copy_grants()) if existing_relation else false) }}{% endmacro %}
{% macro apply_grants(relation, grant_config, should_revoke=true) %}{{ return(adapter.dispatch('apply_grants', 'dbt')(relation, grant_config, should_revoke)) }}{% endmacro %}
{% macro duckdb__apply_grants(relation, grant_config, should_revoke=true) %}{% if grant_config %}{% do adapter.warn_once('DuckDB has no grants, so those of ' ~ relation ~ ' are not applied') %}{% endif %}{% endmacro %}
