{# Types and functions as Trino spells them. This folder is read only for a Trino target. #}

{% macro trino__type_string() %}varchar{% endmacro %}
{% macro trino__type_float() %}double{% endmacro %}
{% macro trino__type_numeric() %}decimal(28, 6){% endmacro %}
{% macro trino__type_int() %}integer{% endmacro %}
{% macro trino__safe_cast(field, type) %} try_cast({{ field }} as {{ type }}) {% endmacro %}
{% macro trino__cast_bool_to_text(field) %}{{ default__cast(field, 'varchar') }}{% endmacro %}

{% macro _md5_of_text(text) %}lower(to_hex(md5(to_utf8({{ text }})))){% endmacro %}
{% macro trino__hash(field) %}{{ _md5_of_text('cast(' ~ field ~ ' as varchar)') }}{% endmacro %}
{% macro trino__snapshot_hash_arguments(args) -%}
{% set joined %}{% for part in args %}{{ '' if loop.first else " || '|' || " }}coalesce(cast({{ part }} as varchar), ''){% endfor %}{% endset -%}
{{ _md5_of_text(joined) }}
{%- endmacro %}

{# Counted from the start, since a negative position before it gives nothing. #}
{% macro trino__right(string_text, length_expression) %} substr({{ string_text }}, greatest(1, length({{ string_text }}) + 1 - ({{ length_expression }}))){% endmacro %}
{% macro trino__split_part(string_text, delimiter_text, part_number) -%}
{% if part_number is number and part_number >= 0 %}{{ default__split_part(string_text, delimiter_text, part_number) }}
{%- else %} element_at(split({{ string_text }}, {{ delimiter_text }}), {{ part_number }}) {% endif %}
{%- endmacro %}

{% macro trino__any_value(expression) %}min({{ expression }}){% endmacro %}
{% macro trino__bool_or(expression) %}{{ default__bool_or(expression) }}{% endmacro %}
{% macro trino__listagg(measure, delimiter_text, order_by_clause, limit_num) -%}
{% set values = 'array_agg(' ~ measure ~ ' ' ~ (order_by_clause or '') ~ ')' -%}
array_join({{ 'slice(' ~ values ~ ', 1, ' ~ limit_num ~ ')' if limit_num else values }}, {{ delimiter_text }})
{%- endmacro %}

{% macro trino__array_construct(inputs, data_type) %}{{ ' array[' ~ inputs | join(', ') ~ '] ' if inputs else ' null ' }}{% endmacro %}
{% macro trino__array_concat(array_1, array_2) %}concat({{ array_1 }}, {{ array_2 }}){% endmacro %}
{% macro trino__array_append(array, new_element) %}{{ dbt.array_concat(array, dbt.array_construct([new_element])) }}{% endmacro %}

{# Dates and times. #}

{% macro trino__current_timestamp() %}current_timestamp{% endmacro %}
{% macro trino__current_timestamp_backcompat() %}cast(current_timestamp as timestamp){% endmacro %}
{% macro trino__current_timestamp_in_utc_backcompat() %}cast(current_timestamp at time zone 'UTC' as timestamp){% endmacro %}
{% macro trino__date_trunc(datepart, date) %}{{ default__date_trunc(datepart, date) }}{% endmacro %}
{% macro trino__dateadd(datepart, interval, from_date_or_timestamp) %}date_add('{{ datepart }}', {{ interval }}, {{ from_date_or_timestamp }}){% endmacro %}

{# date_diff counts whole periods, so both ends go back to the start of theirs. #}
{% macro trino__datediff(first_date, second_date, datepart) -%}
{% set parts = ['year', 'quarter', 'month', 'week', 'day', 'hour', 'minute', 'second', 'millisecond'] -%}
{% if execute and datepart | lower not in parts %}
  {% do exceptions.raise_compiler_error("datediff on Trino cannot count by '" ~ datepart ~ "'; choose one of: " ~ parts | join(', ')) %}
{% endif -%}
date_diff('{{ datepart }}'{% for end in [first_date, second_date] %}, date_trunc('{{ datepart }}', cast({{ end }} as timestamp(6))){% endfor %})
{%- endmacro %}

{% macro trino__date_spine(datepart, start_date, end_date) %}
{% set type = 'timestamp' if datepart | lower in ['hour', 'minute', 'second', 'millisecond'] else 'date' %}
select * from (
  select {{ dbt.dateadd(datepart, 'cast(generated_number as bigint) - 1', dbt.cast(start_date, type)) }} as date_{{ datepart }}
  from ({{ dbt.generate_series(dbt.get_intervals_between(start_date, end_date, datepart)) }}) as spine_steps
) as spine
where date_{{ datepart }} <= {{ dbt.cast(end_date, type) }}
{% endmacro %}
