{# Dates and times in SQL. #}

{% macro date(year, month, day) %}{{ return(adapter.dispatch('date', 'dbt')(year, month, day)) }}{% endmacro %}
{% macro default__date(year, month, day) %}date '{{ modules.datetime.date(year, month, day) }}'{% endmacro %}
{% macro duckdb__date(year, month, day) %}make_date({{ year }}, {{ month }}, {{ day }}){% endmacro %}

{% macro date_trunc(datepart, date) %}{{ return(adapter.dispatch('date_trunc', 'dbt')(datepart, date)) }}{% endmacro %}
{% macro default__date_trunc(datepart, date) %}date_trunc('{{ datepart }}', {{ date }}){% endmacro %}

{% macro dateadd(datepart, interval, from_date_or_timestamp) %}{{ return(adapter.dispatch('dateadd', 'dbt')(datepart, interval, from_date_or_timestamp)) }}{% endmacro %}
{% macro default__dateadd(datepart, interval, from_date_or_timestamp) %} dateadd({{ datepart }}, {{ interval }}, {{ from_date_or_timestamp }}) {% endmacro %}
{% macro duckdb__dateadd(datepart, interval, from_date_or_timestamp) -%}
{% set steps = 'cast(' ~ interval ~ ' as bigint)' -%}
{% set factor, unit = {'quarter': (3, 'month'), 'week': (7, 'day')}.get(datepart | lower, (1, datepart | lower)) %}
({{ from_date_or_timestamp }} + {{ steps if factor == 1 else '(' ~ steps ~ ' * ' ~ factor ~ ')' }} * interval 1 {{ unit }})
{%- endmacro %}

{% macro datediff(first_date, second_date, datepart) %}{{ return(adapter.dispatch('datediff', 'dbt')(first_date, second_date, datepart)) }}{% endmacro %}
{% macro default__datediff(first_date, second_date, datepart) %} datediff({{ datepart }}, {{ first_date }}, {{ second_date }}) {% endmacro %}
{% macro duckdb__datediff(first_date, second_date, datepart) -%}
{% if datepart != 'week' %}
(date_diff('{{ datepart }}', {{ first_date }}::timestamp, {{ second_date }}::timestamp))
{% else %}{# Counts the Sundays that are crossed: whole weeks, and one more if the rest wraps. #}
({{ datediff(first_date, second_date, 'day') }} // 7
  + (dayofweek(({{ first_date }})::timestamp) > dayofweek(({{ second_date }})::timestamp))::integer
  - (not ({{ first_date }} <= {{ second_date }}))::integer)
{% endif %}
{%- endmacro %}

{% macro last_day(date, datepart) %}{{ return(adapter.dispatch('last_day', 'dbt')(date, datepart)) }}{% endmacro %}
{% macro default__last_day(date, datepart) %}{{ dbt.default_last_day(date, datepart) }}{% endmacro %}
{% macro duckdb__last_day(date, datepart) %}{{ dbt.default_last_day(date, datepart) }}{% endmacro %}
{% macro default_last_day(date, datepart) -%}
{% set next_start = dbt.dateadd(datepart, '1', dbt.date_trunc(datepart, date)) -%}
cast({{ dbt.dateadd('day', '-1', next_start) }} as date)
{%- endmacro %}

{% macro current_timestamp() %}{{ return(adapter.dispatch('current_timestamp', 'dbt')()) }}{% endmacro %}
{% macro default__current_timestamp() %}current_timestamp{% endmacro %}
{% macro duckdb__current_timestamp() %}now(){% endmacro %}
{% macro current_timestamp_backcompat() %}{{ return(adapter.dispatch('current_timestamp_backcompat', 'dbt')()) }}{% endmacro %}
{% macro default__current_timestamp_backcompat() %} current_timestamp::timestamp {% endmacro %}
{% macro current_timestamp_in_utc_backcompat() %}{{ return(adapter.dispatch('current_timestamp_in_utc_backcompat', 'dbt')()) }}{% endmacro %}
{% macro default__current_timestamp_in_utc_backcompat() %}{{ dbt.current_timestamp_backcompat() }}{% endmacro %}
{% macro duckdb__current_timestamp_in_utc_backcompat() %}({{ current_timestamp() }} at time zone 'utc')::{{ type_timestamp() }}{% endmacro %}

{% macro get_intervals_between(start_date, end_date, datepart) %}{{ return(adapter.dispatch('get_intervals_between', 'dbt')(start_date, end_date, datepart)) }}{% endmacro %}
{% macro default__get_intervals_between(start_date, end_date, datepart) %}
  {% set answer = run_query('select ' ~ dbt.datediff(start_date, end_date, datepart)) %}
  {{ return(answer[0][0] if answer else 1) }}
{% endmacro %}

{% macro get_powers_of_two(upper_bound) %}{{ return(adapter.dispatch('get_powers_of_two', 'dbt')(upper_bound)) }}{% endmacro %}
{% macro default__get_powers_of_two(upper_bound) %}
  {% if upper_bound <= 0 %}{% do exceptions.raise_compiler_error('the upper bound must be above 0, but is ' ~ upper_bound) %}{% endif %}
  {% for exponent in range(1, 100) if 2 ** exponent >= upper_bound %}{{ return(exponent) }}{% endfor %}
{% endmacro %}

{% macro generate_series(upper_bound) %}{{ return(adapter.dispatch('generate_series', 'dbt')(upper_bound)) }}{% endmacro %}
{% macro default__generate_series(upper_bound) -%}
{% set bits = range(dbt.get_powers_of_two(upper_bound)) -%}
select * from (
  select 1{% for bit in bits %} + bit_{{ bit }}.n * power(2, {{ bit }}){% endfor %} as generated_number
  from {% for bit in bits %}(values (0), (1)) as bit_{{ bit }}(n){{ '' if loop.last else ', ' }}{% endfor %}
) as numbers where generated_number <= {{ upper_bound }} order by 1
{%- endmacro %}
{% macro duckdb__generate_series(upper_bound) %}
select generated_number from generate_series(1, {{ upper_bound }}) as numbers(generated_number)
{% endmacro %}

{% macro date_spine(datepart, start_date, end_date) %}{{ return(adapter.dispatch('date_spine', 'dbt')(datepart, start_date, end_date)) }}{% endmacro %}
{% macro default__date_spine(datepart, start_date, end_date) %}
with spine_steps as ({{ dbt.generate_series(dbt.get_intervals_between(start_date, end_date, datepart)) }})
select * from (
  select {{ dbt.dateadd(datepart, 'generated_number - 1', start_date) }} as date_{{ datepart }} from spine_steps
) as spine
where date_{{ datepart }} <= {{ end_date }}
{% endmacro %}

{# Dates in templates. #}

{% macro convert_datetime(date_str, date_fmt) %}
  {% set complaint = "the date '" ~ date_str ~ "' is not in the format '" ~ date_fmt ~ "'" %}
  {{ return(try_or_compiler_error(complaint, modules.datetime.datetime.strptime, date_str | trim, date_fmt)) }}
{% endmacro %}

{% macro dates_in_range(start_date_str, end_date_str=none, in_fmt='%Y%m%d', out_fmt='%Y%m%d') %}
  {% set first = convert_datetime(start_date_str, in_fmt) %}
  {% set last = first if end_date_str is none else convert_datetime(end_date_str, in_fmt) %}
  {% if last < first %}{% do exceptions.raise_compiler_error('the range ends (' ~ last ~ ') before it starts (' ~ first ~ ')') %}{% endif %}
  {% set days = [] %}
  {% for offset in range((last - first).days + 1) %}
    {% set day = first + modules.datetime.timedelta(days=offset) %}
    {% do days.append(day.strftime(out_fmt) if out_fmt else day) %}
  {% endfor %}
  {{ return(days) }}
{% endmacro %}

{% macro partition_range(raw_partition_date, date_fmt='%Y%m%d') %}
  {% set ends = (raw_partition_date ~ '').split(',') %}
  {% if ends | length > 2 %}{% do exceptions.raise_compiler_error("a partition range is START or START,END, not '" ~ raw_partition_date ~ "'") %}{% endif %}
  {{ return(dates_in_range(ends[0], ends[-1], in_fmt=date_fmt)) }}
{% endmacro %}

{% macro py_current_timestring() %}{{ modules.datetime.datetime.now().strftime('%Y%m%d%H%M%S%f') }}{% endmacro %}
