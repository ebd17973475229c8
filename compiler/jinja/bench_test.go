package jinja_test

import (
	"strings"
	"testing"

	"xform/compiler/jinja"
)

const benchMacros = `
{% macro surrogate_key(fields) -%}
  {%- set parts = [] -%}
  {%- for field in fields -%}
    {%- do parts.append("coalesce(cast(" ~ field ~ " as " ~ type_string() ~ "), '')") -%}
  {%- endfor -%}
  md5({{ parts | join(" || '-' || ") }})
{%- endmacro %}
{% macro type_string() %}{{ return('text') }}{% endmacro %}
{% macro cents(column, scale=2) -%} round({{ column }} / 100, {{ scale }}) {%- endmacro %}
`

const benchModel = `{{ config(materialized='table', tags=['finance']) }}
{% set methods = ['credit_card', 'coupon', 'bank_transfer', 'gift_card'] %}
select
  {{ surrogate_key(['order_id', 'customer_id']) }} as id,
  {% for method in methods -%}
  sum(case when method = '{{ method }}' then {{ cents('amount') }} end) as {{ method | lower }}{{ ',' if not loop.last }}
  {% endfor %}
from {{ ref('payments') }}
{% if var('recent', false) %}where day > current_date - 7{% endif %}
`

func BenchmarkParse(b *testing.B) {
	b.SetBytes(int64(len(benchModel)))
	for b.Loop() {
		if _, err := jinja.Parse(macroFile(benchModel)); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkBlocks(b *testing.B) {
	file := macroFile(strings.Repeat(benchMacros, 100))
	b.Run("parse", func(b *testing.B) {
		b.SetBytes(int64(len(file.Text)))
		for b.Loop() {
			if _, err := parseBlocks(file); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("scan", func(b *testing.B) {
		b.SetBytes(int64(len(file.Text)))
		for b.Loop() {
			if _, err := jinja.ScanBlocks(file); err != nil {
				b.Fatal(err)
			}
		}
	})
}

func BenchmarkRender(b *testing.B) {
	g, err := newGlobals(macroFile(benchMacros))
	if err != nil {
		b.Fatal(err)
	}
	g["config"], g["ref"] = giving(""), giving(`"db"."main"."payments"`)
	model, err := jinja.Parse(macroFile(benchModel))
	if err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		if _, err := model.Render(g, jinja.Options{}); err != nil {
			b.Fatal(err)
		}
	}
}
