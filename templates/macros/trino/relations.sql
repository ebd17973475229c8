{# Statements on Trino, for hooks and for materializations that projects write themselves. #}

{% macro trino__get_columns_in_relation(relation) %}{{ return(describe_relation(relation)) }}{% endmacro %}
{% macro trino__get_binding_char() %}{{ return('?') }}{% endmacro %}
{% macro trino__copy_grants() %}{{ return(false) }}{% endmacro %}

{% macro _catalog_view(database, name) %}{{ adapter.quote((database or target.database).strip('"')) }}.information_schema.{{ name }}{% endmacro %}
{# Trino lists every schema unless it is given a name in lower case. #}
{% macro _stored_name(name) %}'{{ adapter.escape_sql_string(name | lower) }}'{% endmacro %}

{% macro trino__list_schemas(database) %}{{ return(run_query('select schema_name from ' ~ _catalog_view(database, 'schemata'))) }}{% endmacro %}
{% macro trino__check_schema_exists(information_schema, schema) %}
  {{ return(run_query('select count(*) from ' ~ _catalog_view(information_schema.database, 'schemata') ~ ' where schema_name = ' ~ _stored_name(schema))) }}
{% endmacro %}
{% macro trino__list_relations_without_caching(schema_relation) %}
  {% set listing %}
    select table_catalog as database, table_name as name, table_schema as schema, if(table_type = 'VIEW', 'view', 'table') as table_type
    from {{ _catalog_view(schema_relation.database, 'tables') }} where table_schema = {{ _stored_name(schema_relation.schema) }}
  {% endset %}
  {{ return(run_query(listing)) }}
{% endmacro %}

{% macro _relation_kind(relation) %}{{ (relation.type or 'table') | replace('_', ' ') }}{% endmacro %}
{% macro trino__get_drop_sql(relation) %}drop {{ _relation_kind(relation) }} if exists {{ relation.render() }}{% endmacro %}
{% macro trino__drop_table(relation) %}{{ trino__get_drop_sql(relation.incorporate(type='table')) }}{% endmacro %}
{% macro trino__drop_view(relation) %}{{ trino__get_drop_sql(relation.incorporate(type='view')) }}{% endmacro %}
{% macro trino__truncate_relation(relation) %}{% do run_query('delete from ' ~ relation.render()) %}{% endmacro %}
{# A name alone would move the relation to the session's schema. #}
{% macro trino__get_rename_sql(relation, new_name) %}alter {{ _relation_kind(relation) }} {{ relation.render() }} rename to {{ relation.replace_path(identifier=new_name).render() }}{% endmacro %}
{% macro trino__rename_relation(from_relation, to_relation) %}
  {% do run_query('alter ' ~ _relation_kind(load_relation(from_relation) or from_relation) ~ ' ' ~ from_relation.render() ~ ' rename to ' ~ to_relation.render()) %}
{% endmacro %}

{% macro properties(temporary=false) %}
  {% set all = dict(config.get('properties') or {}) %}
  {% for key, name in [('file_format', 'format'), ('table_format', 'type'), ('storage_uri', 'location')] if config.get(key) and name not in all %}
    {% do all.update({name: "'" ~ adapter.escape_sql_string(config.get(key)) ~ "'"}) %}
  {% endfor %}
  {% for name, setting in all.items() if not temporary or name != 'location' %}
    {{ 'with (' if loop.first else ',' }} {{ name }} = {{ setting }} {{ ')' if loop.last else '' }}
  {% endfor %}
{% endmacro %}
{% macro comment(comment) %}{% if comment and (config.get('persist_docs') or {}).relation %}comment '{{ adapter.escape_sql_string(comment) }}'{% endif %}{% endmacro %}

{% macro trino__create_table_as(temporary, relation, sql, on_exists=none) %}
{{ _before_create(sql) }}
create {{ 'or replace ' if on_exists == 'replace' else '' }}table {{ 'if not exists ' if on_exists == 'skip' else '' }}{{ relation.render() }}
{{ comment(model.description) }} {{ properties(temporary) }} as (
{{ get_select_subquery(sql) if _contract_enforced() else sql }}
);
{% endmacro %}
{% macro trino__create_view_as(relation, sql) %}
{{ _before_create(sql) }}
create or replace view {{ relation.render() }} security {{ config.get('view_security') or 'definer' }} as
{{ sql }}
;
{% endmacro %}

{# xform itself revokes what a model's grants do not list. #}
{% macro trino__apply_grants(relation, grant_config, should_revoke=true) %}
  {% for privilege, grantees in (grant_config or {}).items() %}
    {% for grantee in _as_list(grantees) %}{% do run_query('grant ' ~ privilege ~ ' on ' ~ relation.render() ~ ' to ' ~ adapter.quote(grantee)) %}{% endfor %}
  {% endfor %}
{% endmacro %}

{% macro trino__get_incremental_default_sql(arg_dict) %}{{ get_incremental_delete_insert_sql(arg_dict) }}{% endmacro %}
{% macro trino__get_merge_sql(target, source, unique_key, dest_columns, incremental_predicates=none) %}
{{ default__get_merge_sql(target, source, unique_key, dest_columns, incremental_predicates) if unique_key else get_insert_into_sql(target, source, dest_columns) }}
{% endmacro %}
{# Trino's DELETE takes no alias. #}
{% macro trino__get_delete_insert_merge_sql(target, source, unique_key, dest_columns, incremental_predicates) %}
{% if unique_key is string or not unique_key %}{{ return(default__get_delete_insert_merge_sql(target, source, unique_key, dest_columns, incremental_predicates)) }}{% endif %}
delete from {{ target }} where exists (select 1 from {{ source }} as DBT_INTERNAL_SOURCE where {{ _keys_match(unique_key, target) }}){{ _and_each(incremental_predicates) }};
{{ get_insert_into_sql(target, source, dest_columns) }}
{% endmacro %}

{% materialization view, adapter='trino' %}{{ return(_rebuild_as('view')) }}{% endmaterialization %}
{% materialization table, adapter='trino' %}{{ return(_rebuild_as('table')) }}{% endmaterialization %}
{% materialization incremental, adapter='trino' %}{{ return(materialization_incremental_default()) }}{% endmaterialization %}
