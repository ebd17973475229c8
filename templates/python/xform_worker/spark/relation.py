"""A DataFrame once its inputs' columns are known, and the resolving of names against it.

Each column has an identifier of its own in SQL, so that names may repeat and differ in case, as in Spark.
"""

from __future__ import annotations

import difflib
import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NoReturn

from sqlframe.base.operations import Operation
from sqlframe.base.types import DataType, StructType
from sqlglot import exp

from xform_worker.channel import Job
from xform_worker.failure import Place, RefusedError, UserError, blame
from xform_worker.spark import datatypes
from xform_worker.spark.columns import EDIT_FIELD, Builder, call, given_name, name_of, sql_of

if TYPE_CHECKING:
    from xform_worker.exchange import Exchange

METADATA = "_metadata"


@dataclass(eq=False)
class Plan:
    """A DataFrame as the user's code made it: one step, to be taken once the columns are known."""

    step: Callable[..., Relation]
    """Takes an Evaluation and the relations of the inputs."""
    inputs: Sequence[Plan]
    place: Place
    streams: bool
    reads: Sequence[dict[str, Any]] = ()
    arguments: Sequence[Any] = ()
    passes_rows: bool = False
    """Whether the step itself takes rows into Python or out of it."""

    def __deepcopy__(self, _: object) -> Plan:
        return self  # expressions refer to plans, and are copied

    def walk(self, done: Any = ()) -> Iterator[Plan]:
        """Yields each plan that is not done after its inputs, and this one last."""
        seen, stack = {self}, [(self, iter(self.inputs))]
        while stack:
            if (child := next(stack[-1][1], None)) is None:
                yield stack.pop()[0]
            elif child not in seen and child not in done:
                seen.add(child)
                stack.append((child, iter(child.inputs)))


@dataclass(eq=False)
class Attribute:
    """One column of a relation."""

    name: str
    id: str
    qualifier: str = ""
    source: Attribute | None = None
    """The input's column that it repeats."""

    @property
    def column(self) -> exp.Column:
        """The column in SQL."""
        return exp.column(self.id)

    def passed(self, **changes: Any) -> Attribute:
        """Returns the same column in the next relation."""
        return replace(self, source=self, **changes)

    def ancestry(self) -> list[Attribute]:
        """Returns the column and those that it repeats."""
        chain = [self]
        while chain[-1].source:
            chain.append(chain[-1].source)
        return chain


@dataclass(eq=False)
class Relation:
    """One CTE."""

    name: str
    select: exp.Select
    attributes: list[Attribute]
    inputs: Sequence[Relation] = ()
    transparent: bool = False
    """Each row comes from one row of the inputs, whose other columns can thus be added."""
    hidden: list[Attribute] = field(default_factory=list)
    order: list[tuple[Attribute, exp.Ordered]] = field(default_factory=list)
    types: list[DataType] | None = None

    def query(self, attributes: Iterable[Attribute] | None = None) -> exp.Select:
        """Returns a query of some or all of the columns."""
        chosen = self.attributes if attributes is None else attributes
        return exp.Select(expressions=[attribute.column for attribute in chosen], from_=exp.From(this=exp.table_(self.name)))

    def named(self, name: str) -> list[Attribute]:
        """Returns the columns of a name in any letter case."""
        return [attribute for attribute in self.attributes if attribute.name.lower() == name.lower()]


class Evaluation:
    """Turns plans into SQL for one job, whose connection knows the inputs."""

    def __init__(self, job: Job, builder: Builder, label: str, functions: dict[str, Any]) -> None:
        self.job = job
        self._functions = functions
        self._builder = builder
        self._label = label
        self._relations: dict[Plan, Relation] = {}
        self._numbers = itertools.count(1)
        self._exchange: Exchange | None = None

    def relation(self, plan: Plan) -> Relation:
        """Takes the steps of a plan that have not been taken."""
        for step in () if plan in self._relations else plan.walk(self._relations):
            try:
                self._relations[step] = step.step(self, *(self._relations[child] for child in step.inputs))
            except Exception as error:
                blame(error, step.place)
                raise
        return self._relations[plan]

    def function_of(self, node: exp.Anonymous) -> Any:
        """Returns the Python function that a call means, if it means one."""
        return node.meta.get("function") or self._functions.get(node.name.lower())

    def identifier(self, name: str) -> str:
        """Returns a new name for SQL that recalls the given one."""
        return f"{re.sub('[^a-z0-9]+', '_', name.lower())[:40].lstrip('_0123456789') or 'c'}_{next(self._numbers)}"

    def attribute(self, name: str) -> Attribute:
        """Returns a new column."""
        return Attribute(name, self.identifier(name))

    def new(self, select: exp.Select, attributes: list[Attribute], *inputs: Relation, transparent: bool = False) -> Relation:
        """Returns the relation of a query."""
        return Relation(self.identifier(self._label + "_step"), select, attributes, inputs, transparent)

    def frame(self, relation: Relation) -> Any:
        """Returns a relation as a DataFrame of SQLFrame's, whose columns are named by their identifiers."""
        return self._builder._create_df(relation.query(), last_op=Operation.FROM)

    def leaf(self, source: dict[str, Any], qualifier: str = "") -> Relation:
        """Returns the relation of rows that xform holds ready."""
        attributes = [replace(self.attribute(name), qualifier=qualifier) for name in source["Columns"]]
        items = [exp.alias_(exp.column(attribute.name, quoted=True), attribute.id) for attribute in attributes]
        relation = self.new(exp.select(*items).from_(exp.table_(source["Name"])), attributes)
        if source["Metadata"]:
            relation.hidden = relation.named(METADATA)
            relation.attributes = [attribute for attribute in attributes if attribute not in relation.hidden]
        return relation

    def sql(self, relation: Relation, select: exp.Select | None = None) -> str:
        """Returns a query of a relation with all the CTEs that it needs."""
        found, stack = {relation.name: relation}, [relation]
        while stack:
            for child in stack.pop().inputs:
                if child.name not in found:
                    found[child.name] = child
                    stack.append(child)
        ordered = sorted(found.values(), key=lambda step: int(step.name.rpartition("_")[2]))
        ctes = ",\n".join(f"{step.name} AS ({sql_of(step.select)})" for step in ordered)
        return f"WITH {ctes}\n{sql_of(select or relation.query())}"

    def ordered(self, relation: Relation) -> exp.Select:
        """Returns a query of a relation's rows in the order that they were given."""
        select = relation.query()
        return select.order_by(*keys) if (keys := self.order_keys(relation)) else select

    def order_keys(self, relation: Relation) -> list[exp.Ordered]:
        """Returns what a relation was last sorted by."""
        path = [relation]
        while not path[-1].order and path[-1].transparent and len(path[-1].inputs) == 1:
            path.append(path[-1].inputs[0])
        return [exp.Ordered(**{**how.args, "this": self.expose(path[-2::-1], key).column}) for key, how in path[-1].order]

    def named_sql(self, relation: Relation) -> str:
        """Returns the query of a relation with the columns' own names."""
        for attribute in relation.attributes:
            if len(relation.named(attribute.name)) > 1:
                raise UserError(f"two columns of the result are named '{attribute.name}'", "drop or rename one; a join on a list of names keeps one")
        items = [exp.alias_(attribute.column, attribute.name, quoted=True) for attribute in relation.attributes]
        return self.sql(relation, self.ordered(relation).select(*items, append=False))

    def types(self, relation: Relation) -> list[DataType]:
        """Returns the types of a relation's columns."""
        if relation.types is None:
            fields = self.job.ask("describe", sql=self.job.ask("translate", sql=self.sql(relation)))
            relation.types = [datatypes.from_sql(exp.DataType.build(field["Type"], dialect="duckdb", udt=True)) for field in fields]
        return relation.types

    def type_of(self, relation: Relation, resolved: exp.Expr) -> DataType:
        """Returns the type of an expression."""
        probe = self.attribute("probe")
        return self.types(self.new(relation.query([]).select(exp.alias_(resolved.copy(), probe.id)), [probe], relation))[0]

    def explain(self, plan: Plan, error: RefusedError) -> NoReturn:
        """Blames the engine's refusal of a plan on the first step that it refuses."""
        for step in plan.walk():
            try:
                self.types(self._relations[step])
            except RefusedError as earlier:
                blame(earlier, step.place)
                raise earlier from None
        raise error

    def need_data(self) -> None:
        """Ends the job where rows may not cross, before the libraries for that are imported."""
        self.job.ask("need_data")

    @property
    def exchange(self) -> Exchange:
        """The way by which rows cross. A function that only transforms never needs it."""
        if self._exchange is None:
            self.need_data()
            from xform_worker.exchange import Exchange

            self._exchange = Exchange(self.job)
        return self._exchange

    def close(self) -> None:
        """Frees the rows in memory."""
        if self._exchange:
            self._exchange.local.close()

    def find(self, relation: Relation, column: exp.Column, *, deep: bool = False) -> tuple[Attribute, list[str]]:
        """Returns the column that a name means, and the fields that follow. With deep it may be one that was left out."""
        parts = [part.name for part in column.parts if not isinstance(part, exp.Star)]
        if origin := column.meta.get("origin"):
            bare = column.copy()
            del bare.meta["origin"]
            wanted, fields = self.find(self.relation(origin), bare)
            if found := self.search(relation, lambda among: _repeating(among, wanted), parts[0], deep=True):
                return found, fields
            raise UserError(f"the column '{parts[0]}' belongs to a DataFrame that is no part of this one", "join that DataFrame first")
        if len(parts) > 1 and (found := self.search(relation, lambda among: _called(among, parts[1], parts[0]), parts[1], deep=True)):
            return found, parts[2:]
        if found := self.search(relation, lambda among: _called(among, parts[0]), parts[0], deep=deep or parts[0] == METADATA):
            return found, parts[1:]
        names = [attribute.name for attribute in relation.attributes]
        close = difflib.get_close_matches(parts[-1], names, 1)
        hint = f"did you mean '{close[0]}'?" if close else "the columns are " + ", ".join(names[:30])
        if parts[0] == METADATA:
            hint = "only rows that come straight from files have _metadata and input_file_name()"
        raise UserError(f"there is no column '{'.'.join(parts)}'", hint)

    def search(self, relation: Relation, pick: Callable[[list[Attribute]], list[Attribute]], name: str, *, deep: bool) -> Attribute | None:
        """Returns the one column that pick finds, in the relation or else, with deep, in the nearest input."""
        paths = [[relation]]
        for path in paths:
            found = pick(path[0].attributes) or (pick(path[0].hidden) if deep else [])
            if len({attribute.id for attribute in found}) > 1:
                raise UserError(f"the column '{name}' is ambiguous", "give each DataFrame an alias, and write col('alias.name')")
            if found:
                return self.expose(path[1:], found[0])
            if deep and path[0].transparent:
                paths.extend([child, *path] for child in path[0].inputs if all(child is not seen[0] for seen in paths))
        return None

    def expose(self, path: Sequence[Relation], attribute: Attribute) -> Attribute:
        """Adds an input's column to each of the relations that follow it, unseen."""
        for relation in path:
            known = next((other for other in relation.attributes + relation.hidden if other.source is attribute), None)
            if known is None:
                known = attribute.passed(id=self.identifier(attribute.name))
                relation.select.append("expressions", exp.alias_(attribute.column, known.id))
                relation.hidden.append(known)
            attribute = known
        return attribute

    def expand(self, relation: Relation, expression: exp.Expr) -> list[tuple[str, exp.Expr | Attribute]] | None:
        """Returns the columns or the fields that a star stands for, and None for another expression."""
        star = expression.this if isinstance(expression, exp.Column) else expression
        if not isinstance(star, exp.Star):
            return None
        prefix = [part.name for part in expression.parts[:-1]] if isinstance(expression, exp.Column) else []
        chosen = [a for a in relation.attributes if not prefix or [a.qualifier.lower()] == [part.lower() for part in prefix]]
        if origin := expression.meta.get("origin"):
            own = self.relation(origin).attributes
            chosen = [self.search(relation, lambda among, a=a: _repeating(among, a), a.name, deep=True) or a for a in own]  # type: ignore[misc]
        elif prefix and chosen:
            chosen = self._all_qualified(relation, prefix[0], chosen)
        if chosen:
            left_out = {column.name.lower() for column in star.args.get("except_") or []}
            return [(attribute.name, attribute) for attribute in chosen if attribute.name.lower() not in left_out]
        assert isinstance(expression, exp.Column)
        struct = _with_fields(*self.find(relation, expression))
        kind = self.type_of(relation, struct)
        if not isinstance(kind, StructType):
            raise UserError(f"'{'.'.join(prefix)}' is {kind.simpleString()}, so it has no fields for a star")
        return [(name, _field(struct.copy(), name)) for name in kind.names]

    def _all_qualified(self, relation: Relation, qualifier: str, visible: list[Attribute]) -> list[Attribute]:
        """Adds the keys that a join on names has hidden."""
        keys = [key for key in relation.hidden if key.qualifier.lower() == qualifier.lower() and key.name != METADATA]
        return [key for key in keys if relation.named(key.name) and not _called(visible, key.name)] + visible

    def resolve(self, relation: Relation, expression: exp.Expr, *, deep: bool = False) -> exp.Expr:
        """Returns an expression over the identifiers of a relation's columns."""

        def visit(node: exp.Expr, bound: frozenset[str]) -> exp.Expr:
            if isinstance(node, exp.Alias):
                return visit(node.this, bound)
            if isinstance(node, exp.Column) and not node.is_star:
                return node if node.parts[0].name.lower() in bound else _with_fields(*self.find(relation, node, deep=deep))
            if isinstance(node, (exp.Query, exp.DataType)):
                return node
            if isinstance(node, exp.In) and not any(node.args.get(key) for key in ("expressions", "query", "field", "unnest")):
                return exp.false()
            if isinstance(node, exp.Struct):
                return _named_struct(pair for i, member in enumerate(node.expressions) for pair in members(member, f"col{i + 1}", bound))
            if isinstance(node, exp.ArraysZip):
                arrays = (pair for i, array in enumerate(node.expressions) for pair in members(array, str(i), bound))
                return call("arrays_zip", *(exp.Alias(this=array, alias=exp.to_identifier(name, quoted=True)) for name, array in arrays))
            if isinstance(node, exp.Lambda):
                bound |= {parameter.name.lower() for parameter in node.expressions}
            for key, child in list(node.args.items()):
                if isinstance(child, exp.Expr):
                    node.set(key, visit(child, bound))
                elif isinstance(child, list) and all(isinstance(item, exp.Expr) for item in child):
                    node.set(key, [value for item in child for value in values(item, bound)])
            return self._edit_field(relation, *node.expressions) if isinstance(node, exp.Anonymous) and node.name == EDIT_FIELD else node

        def starred(node: exp.Expr) -> list[tuple[str, exp.Expr]]:
            return [(name, value.column if isinstance(value, Attribute) else value) for name, value in self.expand(relation, node) or []]

        def values(node: exp.Expr, bound: frozenset[str]) -> list[exp.Expr]:
            return [value for _, value in starred(node)] or [visit(node, bound)]

        def members(node: exp.Expr, unnamed: str, bound: frozenset[str]) -> list[tuple[str, exp.Expr]]:
            if isinstance(node, exp.PropertyEQ):
                return [(node.this.name, visit(node.expression, bound))]
            name = given_name(node) or (name_of(node) if isinstance(node, (exp.Column, exp.Dot)) else unnamed)
            return starred(node) or [(name, visit(node, bound))]

        return visit(expression.copy(), frozenset())

    def _edit_field(self, relation: Relation, struct: exp.Expr, name: exp.Expr, value: exp.Expr | None = None) -> exp.Expr:
        """Returns a struct with one field set, or without a value left out."""
        kind = self.type_of(relation, struct)
        if not isinstance(kind, StructType):
            raise UserError(f"only a struct has fields to change, and this is {kind.simpleString()}")
        fields: dict[str, tuple[str, exp.Expr | None]] = {own.lower(): (own, _field(exp.paren(struct), own)) for own in kind.names}
        fields[name.name.lower()] = name.name, value
        edited = _named_struct([(own, member) for own, member in fields.values() if member])
        return exp.case().when(exp.paren(struct).is_(exp.null()).not_(), edited)


def _field(struct: exp.Expr, name: str) -> exp.Expr:
    return exp.Dot(this=struct, expression=exp.to_identifier(name, quoted=True))


def _named_struct(fields: Iterable[tuple[str, exp.Expr]]) -> exp.Expr:
    return call("named_struct", *(part for name, value in fields for part in (exp.Literal.string(name), value)))


def _with_fields(attribute: Attribute, fields: list[str]) -> exp.Expr:
    value: exp.Expr = attribute.column
    for name in fields:
        value = _field(value, name)
    return value


def _called(among: list[Attribute], name: str, qualifier: str | None = None) -> list[Attribute]:
    return [a for a in among if a.name.lower() == name.lower() and (qualifier is None or a.qualifier.lower() == qualifier.lower())]


def _repeating(among: list[Attribute], wanted: Attribute) -> list[Attribute]:
    """Returns the columns that repeat one most directly: both sides of a self-join may repeat it."""
    chains = [(attribute, attribute.ancestry()) for attribute in among if attribute.name.lower() == wanted.name.lower()]
    distances = {attribute: chain.index(wanted) for attribute, chain in chains if wanted in chain}
    if distances:
        return [attribute for attribute, distance in distances.items() if distance == min(distances.values())]
    return [attribute for attribute, chain in chains if chain[0] in wanted.ancestry()]
