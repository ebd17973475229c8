{# Hooks, and statements that wrap a query. #}

{% macro run_hooks(hooks, inside_transaction=true) %}
  {%- for hook in hooks if hook.transaction == inside_transaction %}
    {%- set script = render(hook.sql) %}
    {%- if script | trim %}{% do adapter.execute(script) %}{% endif %}
  {%- endfor %}
{%- endmacro %}
{% macro make_hook_config(sql, inside_transaction) %}{{ tojson({'sql': sql, 'transaction': inside_transaction}) }}{% endmacro %}
{% macro before_begin(sql) %}{{ make_hook_config(sql, false) }}{% endmacro %}
{% macro in_transaction(sql) %}{{ make_hook_config(sql, true) }}{% endmacro %}
{% macro after_commit(sql) %}{{ make_hook_config(sql, false) }}{% endmacro %}

{% macro set_sql_header(config) %}{% do config.set('sql_header', caller()) %}{% endmacro %}

{% macro noop_statement(name=none, message=none, code=none, rows_affected=none, res=none) %}
  {%- set unrun = caller() %}
  {%- if name == 'main' %}{% do write(unrun) %}{% endif %}
  {%- if name is not none %}{% do store_raw_result(name, message, code, rows_affected, res) %}{% endif %}
{%- endmacro %}

{% macro get_limit_subquery_sql(sql, limit) %}{{ adapter.dispatch('get_limit_sql', 'dbt')(sql, limit) }}{% endmacro %}
{% macro default__get_limit_sql(sql, limit) %}
{{ sql }}
{% if limit is not none %}limit {{ limit }}{% endif %}
{% endmacro %}
{% macro get_show_sql(compiled_code, sql_header, limit) %}{{ sql_header or '' }}{{ get_limit_subquery_sql(compiled_code, limit) }}{% endmacro %}

{% macro validate_sql(sql) %}{{ return(adapter.dispatch('validate_sql', 'dbt')(sql)) }}{% endmacro %}
{% macro default__validate_sql(sql) %}
  {% call statement('validate_sql') %}explain {{ sql }}{% endcall %}
  {{ return(load_result('validate_sql')) }}
{% endmacro %}

{% macro collect_freshness(source, loaded_at_field, filter) %}{{ return(adapter.dispatch('collect_freshness', 'dbt')(source, loaded_at_field, filter)) }}{% endmacro %}
{% macro default__collect_freshness(source, loaded_at_field, filter) %}
  {{ return(collect_freshness_custom_sql(source, 'select max(' ~ loaded_at_field ~ ') from ' ~ source ~ ' where ' ~ (filter or 'true'))) }}
{% endmacro %}
{% macro collect_freshness_custom_sql(source, loaded_at_query) %}{{ return(adapter.dispatch('collect_freshness_custom_sql', 'dbt')(source, loaded_at_query)) }}{% endmacro %}
{% macro default__collect_freshness_custom_sql(source, loaded_at_query) %}
  {% call statement('collect_freshness', fetch_result=true) %}select (
    {{ loaded_at_query }}
  ) as max_loaded_at, {{ current_timestamp() }} as snapshotted_at{% endcall %}
  {{ return(load_result('collect_freshness')) }}
{% endmacro %}

{% macro is_core_v2() %}{{ return(dbt_version.startswith('2.')) }}{% endmacro %}

{# Files. #}

{% macro location_exists(location) %}{{ return(adapter.location_exists(location)) }}{% endmacro %}
{% macro write_to_file(relation, location, options) %}{% do run_query('copy ' ~ relation ~ " to '" ~ adapter.escape_sql_string(location) ~ "' (" ~ options ~ ')') %}{% endmacro %}
{% macro external_location(relation, config) -%}
{% set options = {} -%}
{% for key, option in (config.get('options') or {}).items() %}{% do options.update({key | lower: option}) %}{% endfor -%}
{{ adapter.external_root() }}/{{ relation.identifier }}{% if not options.partition_by %}.{{ config.get('format') or options.get('format') or 'parquet' }}{% endif %}
{%- endmacro %}
{% macro register_upstream_external_models() %}{{ view_upstream_files() }}{% endmacro %}
