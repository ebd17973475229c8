"""The steps of a DataFrame that need no rows: each makes a relation of others."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from sqlframe.base import functions, types
from sqlframe.base.column import Column
from sqlglot import exp

from xform_worker.failure import UserError
from xform_worker.spark import datatypes
from xform_worker.spark.columns import call, given_name, name_of, unsupported
from xform_worker.spark.relation import Attribute, Evaluation, Relation
from xform_worker.spark.udf import apply_functions

Item = tuple[str | list[str], exp.Expr | Attribute]
"""A column of a step's result: its name, or a generator's names, and a resolved expression or an input's column."""

JOINS = {
    "inner": "inner",
    "cross": "cross",
    **dict.fromkeys(("left", "leftouter"), "left"),
    **dict.fromkeys(("right", "rightouter"), "right"),
    **dict.fromkeys(("outer", "full", "fullouter"), "full"),
    **dict.fromkeys(("semi", "leftsemi"), "left semi"),
    **dict.fromkeys(("anti", "leftanti"), "left anti"),
}


def everything(relation: Relation) -> list[Item]:
    """Returns the items that repeat a relation's columns."""
    return [(attribute.name, attribute) for attribute in relation.attributes]


def project(ev: Evaluation, relation: Relation, items: Sequence[Item]) -> Relation:
    """Returns the relation of some items."""
    computed = [value for _, value in items if not isinstance(value, Attribute)]
    relation, computed, moved = apply_functions(ev, relation, computed)
    values = iter(computed)
    select, attributes, used = relation.query([]), [], set()
    for name, value in items:
        if isinstance(value, Attribute):
            source = moved.get(value, value)
            attribute = source.passed(name=name, id=ev.identifier(source.name) if source.id in used else source.id)
            select.append("expressions", source.column if attribute.id == source.id else exp.alias_(source.column, attribute.id))
            used.add(attribute.id)
            attributes.append(attribute)
            continue
        outputs = [ev.attribute(each) for each in ([name] if isinstance(name, str) else name)]
        names = [exp.to_identifier(output.id) for output in outputs]
        select.append("expressions", exp.Aliases(this=next(values), expressions=names) if names[1:] else exp.Alias(this=next(values), alias=names[0]))
        attributes += outputs
    return ev.new(select, attributes, relation, transparent=not any(map(_aggregates, computed)))


def _aggregates(expression: exp.Expr) -> bool:
    return any(isinstance(node, exp.AggFunc) for node in expression.walk(prune=lambda node: isinstance(node, (exp.Window, exp.Query))))


def items_of(ev: Evaluation, relation: Relation, expressions: Sequence[exp.Expr]) -> list[Item]:
    """Resolves and names what a user selects."""
    items: list[Item] = []
    for expression in expressions:
        if (expanded := ev.expand(relation, expression)) is not None:
            items += expanded
        elif isinstance(expression, exp.Aliases):
            items.append(([alias.name for alias in expression.aliases], ev.resolve(relation, expression.this)))
        elif isinstance(expression, exp.Column) and not (found := ev.find(relation, expression))[1]:
            items.append((expression.name, found[0]))
        else:
            value = ev.resolve(relation, expression)
            items.append((given_name(expression) or _generated_names(ev, relation, value) or name_of(expression), value))
    return items


def _generated_names(ev: Evaluation, relation: Relation, value: exp.Expr) -> list[str]:
    function = value.name.lower() if isinstance(value, exp.Anonymous) else value.key
    if not function.startswith(("explode", "posexplode", "inline")):
        return [f"c{i}" for i in range(len(value.expressions) - 1)] if function == "json_tuple" else []
    kind = ev.type_of(relation, value.expressions[0] if isinstance(value, exp.Anonymous) else value.this)
    if function.startswith("inline") and isinstance(kind, types.ArrayType) and isinstance(kind.elementType, types.StructType):
        return list(kind.elementType.names)
    return ["pos"] * function.startswith("pos") + (["key", "value"] if isinstance(kind, types.MapType) else ["col"])


def select(ev: Evaluation, relation: Relation, expressions: Sequence[exp.Expr]) -> Relation:
    """Keeps some expressions."""
    return project(ev, relation, items_of(ev, relation, expressions))


def with_columns(ev: Evaluation, relation: Relation, columns: dict[str, exp.Expr]) -> Relation:
    """Replaces or adds columns."""
    items = everything(relation)
    for name, expression in columns.items():
        places = [i for i, attribute in enumerate(relation.attributes) if attribute.name.lower() == name.lower()]
        for i in places or [len(items)]:
            items[i : i + 1] = [(name, ev.resolve(relation, expression))]
    return project(ev, relation, items)


def rename(ev: Evaluation, relation: Relation, names: Sequence[str]) -> Relation:
    """Gives each column a name."""
    if len(names) != len(relation.attributes):
        raise UserError(f"{len(names)} names are given for {len(relation.attributes)} columns")
    pairs = zip(names, relation.attributes, strict=True)
    return project(ev, relation, [(name, old if name == old.name else old.column) for name, old in pairs])


def rename_some(ev: Evaluation, relation: Relation, new_names: dict[str, str]) -> Relation:
    """Renames the columns that exist."""
    names = [attribute.name for attribute in relation.attributes]
    for old, new in new_names.items():
        names = [new if name.lower() == old.lower() else name for name in names]
    return rename(ev, relation, names)


def drop(ev: Evaluation, relation: Relation, columns: Sequence[str | Column]) -> Relation:
    """Leaves out the columns that exist."""
    dropped: list[Attribute] = []
    for column in columns:
        if isinstance(column, str):
            dropped += relation.named(column) or relation.named(column.strip("`"))
        elif isinstance(name := column.expression, exp.Column) and relation.named(name.name):
            attribute, fields = ev.find(relation, name)
            dropped += [] if fields else [attribute]
    return project(ev, relation, [(kept.name, kept) for kept in relation.attributes if kept not in dropped])


def alias(ev: Evaluation, relation: Relation, name: str) -> Relation:
    """Lets the columns be named after a prefix."""
    return ev.new(relation.query(), [attribute.passed(qualifier=name) for attribute in relation.attributes], relation, transparent=True)


def _same_columns(ev: Evaluation, query: exp.Select, relation: Relation, *others: Relation, transparent: bool = False) -> Relation:
    return ev.new(query, [attribute.passed() for attribute in relation.attributes], relation, *others, transparent=transparent)


def keep(ev: Evaluation, relation: Relation, resolved: exp.Expr) -> Relation:
    """Keeps the rows that meet a resolved condition."""
    relation, [resolved], _ = apply_functions(ev, relation, [resolved])
    return _same_columns(ev, ev.frame(relation).where(Column(resolved)).expression, relation, transparent=True)


def where(ev: Evaluation, relation: Relation, condition: exp.Expr) -> Relation:
    """Keeps the rows that meet a condition."""
    return keep(ev, relation, ev.resolve(relation, condition, deep=True))


def sort(ev: Evaluation, relation: Relation, keys: Sequence[exp.Ordered]) -> Relation:
    """Orders the rows. Later steps find the keys among the hidden columns."""
    width = len(relation.attributes)
    keyed = project(ev, relation, everything(relation) + [("", ev.resolve(relation, key.this, deep=True)) for key in keys])
    orders = [exp.Ordered(**{**key.args, "this": own.column}) for key, own in zip(keys, keyed.attributes[width:], strict=True)]
    ordered = _same_columns(ev, ev.frame(keyed).orderBy(*map(Column, orders)).expression, keyed, transparent=True)
    ordered.attributes, ordered.hidden = ordered.attributes[:width], ordered.attributes[width:]
    ordered.order = list(zip(ordered.hidden, keys, strict=True))
    return ordered


def limit(ev: Evaluation, relation: Relation, count: int | None, offset: int = 0) -> Relation:
    """Keeps a range of the rows."""
    query = ev.ordered(relation)
    query = query if count is None else query.limit(int(count))
    return _same_columns(ev, query.offset(int(offset)) if offset else query, relation, transparent=True)


def distinct(ev: Evaluation, relation: Relation, subset: Sequence[str] | None) -> Relation:
    """Keeps one row of those that are equal in some or all columns: the first."""
    if not subset:
        return _same_columns(ev, ev.frame(relation).distinct().expression, relation)
    keys = [attribute.column for attribute in columns_named(ev, relation, subset)]
    # With the order of arrival, a stream keeps the same row each time.
    relation = project(ev, relation, [*everything(relation), ("", call("monotonically_increasing_id"))])
    relation.hidden.append(arrival := relation.attributes.pop())
    order = exp.Order(expressions=[*ev.order_keys(relation), exp.Ordered(this=arrival.column, nulls_first=True)])
    ranked = project(ev, relation, [*everything(relation), ("", exp.Window(this=exp.RowNumber(), partition_by=keys, order=order))])
    ranked.hidden.append(rank := ranked.attributes.pop())
    return keep(ev, ranked, rank.column.eq(1))


def columns_named(ev: Evaluation, relation: Relation, names: Sequence[str] | None) -> list[Attribute]:
    """Returns the columns of some names, or else all."""
    if names is None:
        return relation.attributes
    return [a for name in names for a in relation.named(name) or [ev.find(relation, exp.column(name.strip("`"), quoted=True))[0]]]


def combine(ev: Evaluation, left: Relation, right: Relation, method: str) -> Relation:
    """Applies a set operation, by position."""
    if len(left.attributes) != len(right.attributes):
        raise UserError(f"{method} needs as many columns on each side, and has {len(left.attributes)} and {len(right.attributes)}")
    first = ev.frame(left).distinct() if method == "subtract" else ev.frame(left)
    return _same_columns(ev, getattr(first, method.replace("subtract", "exceptAll"))(ev.frame(right)).expression, left, right)


def union_by_name(ev: Evaluation, left: Relation, right: Relation, allow_missing: bool) -> Relation:
    """Adds the rows of another relation, by the names of the columns."""
    names = [a.name for a in left.attributes] + [a.name for a in right.attributes if not left.named(a.name)]
    missing = [name for name in names if not left.named(name) or not right.named(name)]
    if missing and not allow_missing:
        raise UserError(f"only one side of unionByName has the column '{missing[0]}'", "pass allowMissingColumns=True")

    def aligned(side: Relation) -> Relation:
        found = [ev.find(side, exp.column(name, quoted=True))[0] if side.named(name) else exp.Null() for name in names]
        return project(ev, side, list(zip(names, found, strict=True)))

    return combine(ev, aligned(left), aligned(right), "union")


def join(ev: Evaluation, left: Relation, right: Relation, on: Sequence[str] | exp.Expr | None, how: str) -> Relation:
    """Joins on a condition, or on names, whose columns then come first and once."""
    left, right = _renumbered(ev, left), _renumbered(ev, right)
    both = ev.new(left.query(left.attributes + right.attributes), [a.passed() for a in left.attributes + right.attributes], left, right)
    both.transparent = True
    own = dict(zip(left.attributes + right.attributes, both.attributes, strict=True))
    pairs = []
    condition: exp.Expr = exp.true()
    if isinstance(on, exp.Expr):
        condition = _join_condition(ev, left, right, on)
    elif on:
        pairs = [[ev.find(side, exp.column(name, quoted=True))[0] for side in (left, right)] for name in on]
        condition = exp.and_(*(a.column.eq(b.column) for a, b in pairs))
    both.select.join(exp.table_(right.name), on=condition, join_type="inner" if how == "cross" else how, copy=False)
    keys: list[Item] = [
        (a.name, exp.Coalesce(this=own[a].column, expressions=[own[b].column]) if how == "full" else own[b if how == "right" else a])
        for a, b in pairs
    ]
    if how in ("left semi", "left anti"):
        both.attributes = both.attributes[: len(left.attributes)]
        both.select.set("expressions", [attribute.column for attribute in left.attributes])
    used = [own[attribute] for pair in pairs for attribute in pair]
    result = project(ev, both, keys + [(a.name, a) for a in both.attributes if a not in used]) if pairs else both
    for key in used:
        if key in both.attributes:
            ev.expose([result], key)
    return result


def _renumbered(ev: Evaluation, relation: Relation) -> Relation:
    """Gives new identifiers, since the sides of a join may have an input in common."""
    attributes = [attribute.passed(id=ev.identifier(attribute.name)) for attribute in relation.attributes]
    items = [exp.alias_(old.column, new.id) for old, new in zip(relation.attributes, attributes, strict=True)]
    return ev.new(relation.query([]).select(*items, copy=False), attributes, relation, transparent=True)


def _join_condition(ev: Evaluation, left: Relation, right: Relation, on: exp.Expr) -> exp.Expr:
    # Only its inputs are in the query, so it is their identifiers that the condition must name.
    scope = Relation("", exp.Select(), left.attributes + right.attributes)
    condition = ev.resolve(scope, on)
    if any(ev.function_of(node) for node in condition.find_all(exp.Anonymous)):
        raise unsupported("a UDF in the condition of a join", "compute its column before the join")
    for equal in condition.find_all(exp.EQ, exp.NullSafeEQ):
        if isinstance(equal.this, exp.Column) and equal.this == equal.expression:
            raise UserError("both sides of this join's condition are the same column", "join on its name, or give each DataFrame an alias")
    return condition


def aggregate(ev: Evaluation, relation: Relation, keys: Sequence[exp.Expr], measures: Sequence[exp.Expr], grouping: str) -> Relation:
    """Groups rows. grouping is "", "rollup" or "cube"."""
    key_items, measure_items = items_of(ev, relation, keys), items_of(ev, relation, measures)
    # With the keys as columns, no constant among them is taken for a position.
    relation = project(ev, relation, everything(relation) + [(a.name, a) for a in relation.hidden] + key_items)
    columns = relation.attributes[len(relation.attributes) - len(key_items) :]
    for i, (_, value) in enumerate(key_items):
        if isinstance(value, Attribute):
            columns[i] = next(a for a in relation.attributes if a.source and value in a.ancestry())
    values = [value.column if isinstance(value, Attribute) else value for _, value in measure_items]
    relation, values, _ = apply_functions(ev, relation, values)
    results = [ev.attribute(str(name)) for name, _ in measure_items]
    frame = ev.frame(relation)
    for key, column in zip(keys, columns, strict=False):
        frame = frame.where(Column(column.column).isNotNull()) if key.meta.get("is_window") else frame
    unique = {column.id: column for column in columns}
    named = [Column(exp.alias_(value, result.id)) for value, result in zip(values, results, strict=True)]
    query = frame.groupBy(*(Column(column.column) for column in unique.values())).agg(*named).expression
    if grouping and unique:
        sets = (exp.Cube if grouping == "cube" else exp.Rollup)(expressions=query.args["group"].expressions)
        query.set("group", exp.Group(expressions=[sets]))
    return ev.new(query, [column.passed(name=name) for (name, _), column in zip(key_items, columns, strict=True)] + results, relation)


def _typed(ev: Evaluation, relation: Relation, subset: Sequence[str] | None) -> list[tuple[Attribute, types.DataType]]:
    kinds = dict(zip(relation.attributes, ev.types(relation), strict=True))
    return [(attribute, kinds[attribute]) for attribute in columns_named(ev, relation, subset)]


def _without_nan(attribute: Attribute, kind: types.DataType) -> Column:
    column = Column(attribute.column)
    return Column(call("nanvl", column.expression, exp.Null())) if isinstance(kind, datatypes.FLOATING) else column


def _suits(value: Any, kind: types.DataType) -> bool:
    if isinstance(value, (bool, str)):
        return isinstance(kind, types.BooleanType if isinstance(value, bool) else types.StringType)
    return isinstance(kind, datatypes.NUMERIC)


def _replaced(ev: Evaluation, relation: Relation, values: dict[Attribute, Column]) -> Relation:
    return project(ev, relation, [(a.name, values[a].column_expression if a in values else a) for a in relation.attributes])


def drop_nulls(ev: Evaluation, relation: Relation, how: str, least: int | None, subset: Sequence[str] | None) -> Relation:
    """Keeps the rows with enough values. NaN is none."""
    present = [_without_nan(*pair).isNotNull().cast("int") for pair in _typed(ev, relation, subset)]
    if least is None:
        least = len(present) if how == "any" else 1
    return keep(ev, relation, (sum(present, functions.lit(0)) >= least).expression)


def fill_nulls(ev: Evaluation, relation: Relation, value: Any, subset: Sequence[str] | None) -> Relation:
    """Puts a value in the place of NULL and NaN: one for all columns of its kind, or one for each name."""
    if isinstance(value, dict):
        chosen = [(*pair, filler) for name, filler in value.items() for pair in _typed(ev, relation, [name])]
    else:
        chosen = [(attribute, kind, value) for attribute, kind in _typed(ev, relation, subset) if _suits(value, kind)]
    return _replaced(ev, relation, {a: functions.coalesce(_without_nan(a, kind), functions.lit(v).cast(kind)) for a, kind, v in chosen})


def replace(ev: Evaluation, relation: Relation, replacements: dict[Any, Any], subset: Sequence[str] | None) -> Relation:
    """Replaces values in the columns of their kind."""
    values: dict[Attribute, Column] = {}
    for attribute, kind in _typed(ev, relation, subset):
        for old, new in replacements.items():
            if _suits(old, kind):
                otherwise = values.get(attribute, Column(attribute.column))
                values[attribute] = functions.when(Column(attribute.column) == old, functions.lit(new).cast(kind)).otherwise(otherwise)
    return _replaced(ev, relation, values)


def unpivot(ev: Evaluation, relation: Relation, ids: Sequence[exp.Expr], values: Sequence[exp.Expr], names: tuple[str, str]) -> Relation:
    """Makes a row of each of some columns."""
    kept = items_of(ev, relation, ids)
    spread = items_of(ev, relation, values) or [item for item in everything(relation) if all(item[1] is not own for _, own in kept)]
    result = None
    for name, value in spread:
        fixed = [(label, own if isinstance(own, Attribute) else own.copy()) for label, own in kept]
        part = project(ev, relation, [*fixed, (names[0], exp.Literal.string(name)), (names[1], value)])
        result = combine(ev, result, part, "union") if result else part
    if result is None:
        raise UserError("unpivot has no column to make rows of")
    return result
