{# Materializations as templates. xform builds views and tables itself; a project's own materialization may call these. #}

{% materialization table_function, adapter='duckdb' %}
  {% set parameters = _as_list(config.get('parameters')) | join(', ') %}
  {% call _between_hooks() %}
    {% call statement('main') %}create or replace macro {{ this.render() }}({{ parameters }}) as table (
{{ sql }}
){% endcall %}
  {% endcall %}
  {{ return({'relations': [this.incorporate(type='view')]}) }}
{% endmaterialization %}

{% materialization view, default %}{{ return(_rebuild_as('view')) }}{% endmaterialization %}
{% materialization table, default %}{{ return(_rebuild_as('table')) }}{% endmaterialization %}
{% materialization table, adapter='duckdb' %}{{ return(_rebuild_as('table')) }}{% endmaterialization %}

{% materialization incremental, adapter='duckdb' %}{{ return(materialization_incremental_default()) }}{% endmaterialization %}
{% materialization incremental, default %}
  {% set stored = load_relation(this) %}
  {% if not stored or stored.is_view or should_full_refresh() %}{{ return(_rebuild_as('table')) }}{% endif %}
  {% set staged = make_temp_relation(stored) %}
  {% call _between_hooks() %}
    {% do run_query(create_table_as(true, staged, sql)) %}
    {% set policy = incremental_validate_on_schema_change(config.get('on_schema_change')) %}
    {% set columns = process_schema_changes(policy, staged, stored) or adapter.get_columns_in_relation(stored) %}
    {% set strategy = adapter.get_incremental_strategy_macro(context, config.get('incremental_strategy')) %}
    {% call statement('main') %}{{ strategy({'target_relation': stored, 'temp_relation': staged, 'unique_key': config.get('unique_key'),
      'dest_columns': columns, 'incremental_predicates': config.get('predicates') or config.get('incremental_predicates')}) }}{% endcall %}
    {% do adapter.drop_relation(staged) %}
    {% do persist_docs(stored, model) %}
  {% endcall %}
  {{ return({'relations': [stored]}) }}
{% endmaterialization %}

{% macro _rebuild_as(type) %}
  {% set built = this.incorporate(type=type) %}
  {% set staged = make_intermediate_relation(built) %}
  {% call _between_hooks() %}
    {% do drop_relation_if_exists(load_relation(staged)) %}
    {% call statement('main') %}{{ get_create_sql(staged, sql) }}{% endcall %}
    {% do drop_relation_if_exists(load_relation(built)) %}
    {% do adapter.rename_relation(staged, built) %}
    {% if built.is_table %}{% do create_indexes(built) %}{% endif %}
    {% do persist_docs(built, model) %}
  {% endcall %}
  {{ return({'relations': [built]}) }}
{% endmacro %}

{% macro _between_hooks() %}
  {% do run_hooks(pre_hooks, false) %}{% do run_hooks(pre_hooks) %}
  {% do caller() %}
  {% do run_hooks(post_hooks) %}{% do run_hooks(post_hooks, false) %}
{% endmacro %}
