{# The four generic tests. Each gives the rows that fail. #}

{% test unique(model, column_name) %}{{ adapter.dispatch('test_unique', 'dbt')(model, column_name) }}{% endtest %}
{% macro default__test_unique(model, column_name) -%}
{% set column = column_sql(model, column_name) -%}
select {{ column }} as unique_field, count(*) as n_records
from {{ model }}
where {{ column }} is not null
group by {{ column }}
having count(*) > 1
{%- endmacro %}

{% test not_null(model, column_name) %}{{ adapter.dispatch('test_not_null', 'dbt')(model, column_name) }}{% endtest %}
{% macro default__test_not_null(model, column_name) -%}
{% set column = column_sql(model, column_name) -%}
select {{ '*' if should_store_failures() else column }}
from {{ model }}
where {{ column }} is null
{%- endmacro %}

{% test accepted_values(model, column_name, values, quote=true) %}{{ adapter.dispatch('test_accepted_values', 'dbt')(model, column_name, values, quote) }}{% endtest %}
{% macro default__test_accepted_values(model, column_name, values, quote=true) -%}
{% set column = column_sql(model, column_name) -%}
{% set accepted = accepted_values_sql(values, quote) -%}
select * from (
  select {{ column }} as value_field, count(*) as n_records
  from {{ model }}
  group by {{ column }}
) as found
{# NOT IN is NULL, and so passes, if an expression in its list is NULL. -#}
where value_field is not null{% if accepted %} and (value_field in ({{ accepted | join(', ') }})) is distinct from true{% endif %}
{%- endmacro %}

{% test relationships(model, column_name, to, field) %}{{ adapter.dispatch('test_relationships', 'dbt')(model, column_name, to, field) }}{% endtest %}
{% macro default__test_relationships(model, column_name, to, field) -%}
select child.from_field
from (select {{ column_sql(model, column_name) }} as from_field from {{ model }}) as child
left join (select {{ column_sql(to, field) }} as to_field from {{ to }}) as parent
  on parent.to_field = child.from_field
where child.from_field is not null and parent.to_field is null
{%- endmacro %}

{% macro get_where_subquery(relation) %}{{ return(adapter.dispatch('get_where_subquery', 'dbt')(relation)) }}{% endmacro %}
{% macro default__get_where_subquery(relation) %}
  {% set condition = config.get('where') %}
  {% if not condition %}{{ return(relation) }}{% endif %}
  {% set line_end = '\n' if '--' in condition | string else '' %}
  {{ return('(select * from ' ~ relation ~ ' where ' ~ condition ~ line_end ~ ') dbt_subquery') }}
{% endmacro %}

{% macro should_store_failures() %}
  {% set configured = config.get('store_failures') %}
  {{ return(flags.STORE_FAILURES if configured is none else configured) }}
{% endmacro %}

{% macro get_test_sql(main_sql, fail_calc, warn_if, error_if, limit) %}{{ return(adapter.dispatch('get_test_sql', 'dbt')(main_sql, fail_calc, warn_if, error_if, limit)) }}{% endmacro %}
{% macro default__get_test_sql(main_sql, fail_calc, warn_if, error_if, limit) -%}
select {{ fail_calc }} as failures, {{ fail_calc }} {{ warn_if }} as should_warn, {{ fail_calc }} {{ error_if }} as should_error
from ({{ default__get_limit_sql(main_sql, limit) }}) as dbt_internal_test
{%- endmacro %}
