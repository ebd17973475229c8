{# Finding, naming, creating and dropping relations and schemas. #}

{% macro load_cached_relation(relation) %}{{ return(adapter.get_relation(relation.database, relation.schema, relation.identifier)) }}{% endmacro %}
{% macro load_relation(relation) %}{{ return(load_cached_relation(relation)) }}{% endmacro %}

{% macro get_or_create_relation(database, schema, identifier, type) %}{{ return(adapter.dispatch('get_or_create_relation', 'dbt')(database, schema, identifier, type)) }}{% endmacro %}
{% macro default__get_or_create_relation(database, schema, identifier, type) %}
  {% set stored = adapter.get_relation(database, schema, identifier) %}
  {{ return([stored is not none, stored or api.Relation.create(database, schema, identifier, type)]) }}
{% endmacro %}

{% macro make_temp_relation(base_relation, suffix='__dbt_tmp') %}
  {% set batch = '_' ~ model.batch.id if suffix == '__dbt_tmp' and model.batch else '' %}
  {{ return(adapter.dispatch('make_temp_relation', 'dbt')(base_relation, suffix ~ batch)) }}
{% endmacro %}
{% macro default__make_temp_relation(base_relation, suffix) %}{{ return(base_relation.replace_path(identifier=base_relation.identifier ~ suffix)) }}{% endmacro %}
{% macro duckdb__make_temp_relation(base_relation, suffix) %}
  {{ return(default__make_temp_relation(base_relation, suffix ~ py_current_timestring()).replace_path(database=none, schema=none)) }}
{% endmacro %}
{% macro make_intermediate_relation(base_relation, suffix='__dbt_tmp') %}{{ return(adapter.dispatch('make_intermediate_relation', 'dbt')(base_relation, suffix)) }}{% endmacro %}
{% macro default__make_intermediate_relation(base_relation, suffix) %}{{ return(default__make_temp_relation(base_relation, suffix)) }}{% endmacro %}
{% macro make_backup_relation(base_relation, backup_relation_type, suffix='__dbt_backup') %}{{ return(adapter.dispatch('make_backup_relation', 'dbt')(base_relation, backup_relation_type, suffix)) }}{% endmacro %}
{% macro default__make_backup_relation(base_relation, backup_relation_type, suffix) %}{{ return(default__make_temp_relation(base_relation, suffix).incorporate(type=backup_relation_type)) }}{% endmacro %}

{% macro get_create_table_as_sql(temporary, relation, sql) %}{{ return(adapter.dispatch('get_create_table_as_sql', 'dbt')(temporary, relation, sql)) }}{% endmacro %}
{% macro default__get_create_table_as_sql(temporary, relation, sql) %}{{ return(create_table_as(temporary, relation, sql)) }}{% endmacro %}
{% macro create_table_as(temporary, relation, compiled_code, language='sql', partitioned_by=none, sorted_by=none, table_options=none) %}
  {# In dbt-trino the fourth argument says what to do with a table that exists. #}
  {% if target.type == 'trino' and language in ['replace', 'skip'] %}{{ return(adapter.dispatch('create_table_as', 'dbt')(temporary, relation, compiled_code, language)) }}{% endif %}
  {% if language != 'sql' %}{% do exceptions.raise_not_implemented('create_table_as does not support the language ' ~ language) %}{% endif %}
  {% if partitioned_by or sorted_by or table_options %}{% do exceptions.raise_not_implemented('create_table_as does not support partitioned_by, sorted_by and table_options') %}{% endif %}
  {{ return(adapter.dispatch('create_table_as', 'dbt')(temporary, relation, compiled_code)) }}
{% endmacro %}
{% macro default__create_table_as(temporary, relation, sql) %}
{{ _before_create(sql) }}
{% if temporary %}create temporary table {{ relation.include(database=false, schema=false) }} as (
{{ sql }}
);
{% elif _contract_enforced() %}create table {{ relation }} {{ get_table_columns_and_constraints() }};
insert into {{ relation }} {{ get_column_names() }} {{ get_select_subquery(sql) }};
{% else %}create table {{ relation }} as (
{{ sql }}
);
{% endif %}
{% endmacro %}
{% macro duckdb__create_table_as(temporary, relation, compiled_code, language='sql') %}{{ default__create_table_as(temporary, relation, compiled_code) }}{% endmacro %}

{% macro get_create_view_as_sql(relation, sql) %}{{ return(adapter.dispatch('get_create_view_as_sql', 'dbt')(relation, sql)) }}{% endmacro %}
{% macro default__get_create_view_as_sql(relation, sql) %}{{ return(create_view_as(relation, sql)) }}{% endmacro %}
{% macro create_view_as(relation, sql) %}{{ return(adapter.dispatch('create_view_as', 'dbt')(relation, sql)) }}{% endmacro %}
{% macro default__create_view_as(relation, sql) %}
{{ _before_create(sql) }}
create view {{ relation.render() }} as (
{{ sql }}
);
{% endmacro %}
{% macro duckdb__create_view_as(relation, sql) %}{{ default__create_view_as(relation, sql) }}{% endmacro %}

{% macro _contract_enforced() %}{{ return((config.get('contract') or {}).enforced) }}{% endmacro %}
{% macro _before_create(sql) %}{% if _contract_enforced() %}{% do get_assert_columns_equivalent(sql) %}{% endif %}{{ config.get('sql_header') or '' }}{% endmacro %}

{% macro get_create_sql(relation, sql) %}{{ return(adapter.dispatch('get_create_sql', 'dbt')(relation, sql)) }}{% endmacro %}
{% macro default__get_create_sql(relation, sql) %}
  {% if not (relation.is_view or relation.is_table) %}{% do exceptions.relation_wrong_type(relation, 'table or view') %}{% endif %}
  {{ return(get_create_view_as_sql(relation, sql) if relation.is_view else get_create_table_as_sql(false, relation, sql)) }}
{% endmacro %}
{% macro get_replace_sql(existing_relation, target_relation, sql) %}{{ return(adapter.dispatch('get_replace_sql', 'dbt')(existing_relation, target_relation, sql)) }}{% endmacro %}
{% macro default__get_replace_sql(existing_relation, target_relation, sql) %}{{ get_drop_sql(existing_relation) }}; {{ get_create_sql(target_relation, sql) }}{% endmacro %}

{% macro create_or_replace_view() %}
  {% set view = this.incorporate(type='view') %}
  {{ run_hooks(pre_hooks) }}
  {% do drop_relation_if_exists(load_relation(view)) %}
  {% call statement('main') %}{{ get_create_view_as_sql(view, sql) }}{% endcall %}
  {% do apply_grants(view, config.get('grants'), true) %}
  {{ run_hooks(post_hooks) }}
  {{ return({'relations': [view]}) }}
{% endmacro %}
{% macro handle_existing_table(full_refresh, old_relation) %}{{ return(adapter.dispatch('handle_existing_table', 'dbt')(full_refresh, old_relation)) }}{% endmacro %}
{% macro default__handle_existing_table(full_refresh, old_relation) %}{% do adapter.drop_relation(old_relation) %}{% endmacro %}

{% macro get_drop_sql(relation) %}{{ return(adapter.dispatch('get_drop_sql', 'dbt')(relation)) }}{% endmacro %}
{% macro default__get_drop_sql(relation) %}drop {{ relation.type }} if exists {{ relation.render() }} cascade{% endmacro %}
{% macro drop_table(relation) %}{{ return(adapter.dispatch('drop_table', 'dbt')(relation)) }}{% endmacro %}
{% macro default__drop_table(relation) %}{{ default__get_drop_sql(relation.incorporate(type='table')) }}{% endmacro %}
{% macro drop_view(relation) %}{{ return(adapter.dispatch('drop_view', 'dbt')(relation)) }}{% endmacro %}
{% macro default__drop_view(relation) %}{{ default__get_drop_sql(relation.incorporate(type='view')) }}{% endmacro %}
{% macro drop_relation(relation) %}{{ return(adapter.dispatch('drop_relation', 'dbt')(relation)) }}{% endmacro %}
{% macro default__drop_relation(relation) %}{% do run_query(get_drop_sql(relation)) %}{% endmacro %}
{% macro drop_relation_if_exists(relation) %}{% if relation is not none %}{% do adapter.drop_relation(relation) %}{% endif %}{% endmacro %}

{% macro truncate_relation(relation) %}{{ return(adapter.dispatch('truncate_relation', 'dbt')(relation)) }}{% endmacro %}
{% macro default__truncate_relation(relation) %}{% do run_query('truncate table ' ~ relation.render()) %}{% endmacro %}

{% macro get_rename_sql(relation, new_name) %}{{ return(adapter.dispatch('get_rename_sql', 'dbt')(relation, new_name)) }}{% endmacro %}
{% macro default__get_rename_sql(relation, new_name) %}alter {{ relation.type or 'table' }} {{ relation.render() }} rename to {{ adapter.quote_as_configured(new_name, 'identifier') }}{% endmacro %}
{% macro rename_relation(from_relation, to_relation) %}{{ return(adapter.dispatch('rename_relation', 'dbt')(from_relation, to_relation)) }}{% endmacro %}
{% macro default__rename_relation(from_relation, to_relation) %}
  {% set stored = load_relation(from_relation) or to_relation %}
  {% do run_query(get_rename_sql(from_relation.incorporate(type=stored.type), to_relation.identifier)) %}
{% endmacro %}

{% macro create_schema(relation) %}{{ return(adapter.dispatch('create_schema', 'dbt')(relation)) }}{% endmacro %}
{% macro default__create_schema(relation) %}{% do run_query('create schema if not exists ' ~ relation.without_identifier()) %}{% endmacro %}
{% macro drop_schema(relation) %}{{ return(adapter.dispatch('drop_schema', 'dbt')(relation)) }}{% endmacro %}
{% macro default__drop_schema(relation) %}{% do run_query('drop schema if exists ' ~ relation.without_identifier() ~ ' cascade') %}{% endmacro %}
{% macro drop_schema_named(schema_name) %}{{ return(adapter.dispatch('drop_schema_named', 'dbt')(schema_name)) }}{% endmacro %}
{% macro default__drop_schema_named(schema_name) %}{% do adapter.drop_schema(api.Relation.create(schema=schema_name)) %}{% endmacro %}

{% macro information_schema_name(database) %}{{ return(adapter.dispatch('information_schema_name', 'dbt')(database)) }}{% endmacro %}
{% macro default__information_schema_name(database) %}{{ database ~ '.' if database else '' }}INFORMATION_SCHEMA{% endmacro %}
{% macro _name_is(column, name) %}lower({{ column }}) = lower('{{ adapter.escape_sql_string(name) }}'){% endmacro %}

{% macro list_schemas(database) %}{{ return(adapter.dispatch('list_schemas', 'dbt')(database)) }}{% endmacro %}
{% macro duckdb__list_schemas(database) %}
  {{ return(run_query('select schema_name from system.information_schema.schemata where ' ~ (_name_is('catalog_name', database) if database else 'true'))) }}
{% endmacro %}
{% macro check_schema_exists(information_schema, schema) %}{{ return(adapter.dispatch('check_schema_exists', 'dbt')(information_schema, schema)) }}{% endmacro %}
{% macro duckdb__check_schema_exists(information_schema, schema) %}
  {{ return(run_query('select count(*) from system.information_schema.schemata where ' ~ _name_is('catalog_name', information_schema.database) ~ ' and ' ~ _name_is('schema_name', schema))) }}
{% endmacro %}
{% macro list_relations_without_caching(schema_relation) %}{{ return(adapter.dispatch('list_relations_without_caching', 'dbt')(schema_relation)) }}{% endmacro %}
{% macro duckdb__list_relations_without_caching(schema_relation) %}
  {% set listing %}
    select table_catalog as database, table_name as name, table_schema as schema, if(table_type = 'VIEW', 'view', 'table') as type
    from system.information_schema.tables
    where {{ _name_is('table_catalog', schema_relation.database) }} and {{ _name_is('table_schema', schema_relation.schema) }}
  {% endset %}
  {{ return(run_query(listing)) }}
{% endmacro %}

{% macro get_create_index_sql(relation, index_dict) %}{{ return(adapter.dispatch('get_create_index_sql', 'dbt')(relation, index_dict)) }}{% endmacro %}
{% macro default__get_create_index_sql(relation, index_dict) %}{{ return(none) }}{% endmacro %}
{% macro duckdb__get_create_index_sql(relation, index_dict) %}
{% set index = adapter.parse_index(index_dict) %}
create {{ 'unique ' if index.unique else '' }}index "{{ index.render(relation) }}" on {{ relation }} ({{ index.columns | join(', ') }});
{% endmacro %}
{% macro create_indexes(relation) %}{{ return(adapter.dispatch('create_indexes', 'dbt')(relation)) }}{% endmacro %}
{% macro default__create_indexes(relation) %}
  {% for index in config.get('indexes') or [] %}
    {% set ddl = get_create_index_sql(relation, index) %}
    {% if ddl %}{% do run_query(ddl) %}{% endif %}
  {% endfor %}
{% endmacro %}
{% macro drop_indexes_on_relation(relation) %}
  {% set mine = [_name_is('database_name', relation.database), _name_is('schema_name', relation.schema), _name_is('table_name', relation.identifier)] %}
  {% for row in run_query('select index_name from duckdb_indexes() where ' ~ mine | join(' and ')) or [] %}
    {% do run_query('drop index ' ~ relation.replace_path(identifier=row[0]).quote(identifier=true)) %}
  {% endfor %}
{% endmacro %}
