{% macro cents_to_euros(cents) -%}
cast({{ cents }} * 0.01 as decimal(12, 2))
{%- endmacro %}
