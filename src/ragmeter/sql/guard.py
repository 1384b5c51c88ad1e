"""Decide from DuckDB's own parse tree whether a query may run, and how it orders its rows."""

from collections.abc import Iterator, Sequence
from typing import Any

from ragmeter.errors import RagmeterError

Tree = dict[str, Any]

# Every other table function reads files, changes settings or runs SQL that it is given as text.
_TABLE_FUNCTIONS = frozenset({"generate_series", "json_each", "json_tree", "range", "unnest"})
_READING_NODES = frozenset({"SELECT_NODE", "SET_OPERATION_NODE", "CTE_NODE", "RECURSIVE_CTE_NODE"})


class QueryError(RagmeterError):
    """A query was refused, did not run, or went past a limit."""


def checked_query(parsed: Tree) -> Tree:
    """Return the one read-only query in the output of `json_serialize_sql`, or refuse."""
    if parsed["error"]:
        if parsed["error_type"] == "parser":
            raise QueryError(f"does not parse: {parsed['error_message']}")
        raise QueryError("was refused: only a single SELECT may run")
    if (count := len(parsed["statements"])) != 1:
        raise QueryError(f"was refused: it has {count} statements, and exactly one may run")
    query: Tree = parsed["statements"][0]["node"]
    for node in _nodes(query):
        kind = str(node.get("type"))
        if kind.endswith("_NODE") and kind not in _READING_NODES:
            raise QueryError(f"was refused: it holds {kind.partition('_')[0]}, which writes")
        if kind == "TABLE_FUNCTION":
            name = str(node["function"].get("function_name"))
            if name.lower() not in _TABLE_FUNCTIONS:
                raise QueryError(f"was refused: it reads from {name}(), not from the tables")
    return query


def _nodes(tree: Tree) -> Iterator[Tree]:
    pending: list[Any] = [tree]
    while pending:
        item = pending.pop()
        if isinstance(item, dict):
            yield item
            pending.extend(item.values())
        elif isinstance(item, list):
            pending.extend(item)


def ordering_columns(query: Tree, columns: Sequence[str]) -> list[int]:
    """Return the columns that the outermost ORDER BY sorts on, or none if there is no such clause.

    Rows that tie on them may come in any order. When a key is not among the result's columns,
    ties cannot be seen, so every column counts.
    """
    keys = [
        _column_of(order["expression"], query.get("select_list", []), columns)
        for modifier in query["modifiers"]
        for order in modifier.get("orders", [])
    ]
    known = [key for key in keys if key is not None]
    return known if len(known) == len(keys) else list(range(len(columns)))


def _column_of(key: Tree, selected: list[Tree], columns: Sequence[str]) -> int | None:
    if key["class"] == "CONSTANT":  # DuckDB 1 calls it a value, and DuckDB 2 a literal
        position = str(key["literal"]["text"] if "literal" in key else key["value"].get("value"))
        return int(position) - 1 if position.isdecimal() else None
    names = [name.lower() for name in columns]
    path = key.get("column_names", [])
    if len(path) == 1 and names.count(path[0].lower()) == 1:
        return names.index(path[0].lower())
    shapes = [_shape(expression) for expression in selected]
    if key["class"] != "STAR" and len(shapes) == len(columns) and _shape(key) in shapes:
        return shapes.index(_shape(key))
    return None


def _shape(item: Any) -> Any:
    """Return an expression without its alias and its place in the text."""
    if isinstance(item, list):
        return [_shape(part) for part in item]
    if not isinstance(item, dict):
        return item
    ignored = ("alias", "query_location")
    return {key: _shape(part) for key, part in item.items() if not key.startswith(ignored)}
