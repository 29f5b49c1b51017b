"""planrl's own components as their source declares them, without importing it.

Importing a network imports torch, which takes seconds, and a recipe is checked against the
constructor's signature alone. So only that is run, with the statements that define the names in it.
"""

import ast
import copy
import importlib
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

_ROOT = Path(__file__).parents[2]


@cache
def read_outline(module: str, name: str, untyped: frozenset[str]) -> type:
    """Return a stand-in for a class, with its docstring and a constructor that does nothing.

    Args:
        untyped: The parameters to leave without annotations, whose types are then not imported.
    """
    statement = _statements(module).get(name)
    if origin := _origin(statement, name):
        return read_outline(*origin, untyped)
    if not isinstance(statement, ast.ClassDef) or statement.decorator_list:
        return _value(module, name)

    outline, inherits = copy.copy(statement), True
    outline.body = [statement.body[0] if ast.get_docstring(statement) else ast.Pass()]
    for method in statement.body:
        if isinstance(method, ast.FunctionDef) and method.name == "__init__":
            outline.body.append(_emptied(method, untyped))
            inherits = method.args.kwarg is not None
    outline.bases = statement.bases if inherits else []
    bases = {base: read_outline(module, base, untyped) for base in _names(outline.bases)}
    return _run(module, outline, bases)[name]


def _emptied(method: ast.FunctionDef, untyped: frozenset[str]) -> ast.FunctionDef:
    empty = copy.copy(method)
    empty.args, empty.body = copy.deepcopy(method.args), [ast.Pass()]
    for parameter in (*empty.args.args, *empty.args.kwonlyargs):
        if parameter.arg in untyped:
            parameter.annotation = None
    return empty


@cache
def _value(module: str, name: str) -> Any:
    """Return a module's global. The module is imported only for its own class or function."""
    statement = _statements(module).get(name)
    if origin := _origin(statement, name):
        return _value(*origin)
    if statement is None or isinstance(statement, ast.ClassDef | ast.FunctionDef):
        return getattr(importlib.import_module(module), name)
    return _run(module, statement, {})[name]


def _run(module: str, statement: ast.stmt, known: dict[str, Any]) -> dict[str, Any]:
    """Run one statement of a module, and return the globals that it leaves."""
    needed = _names([statement]).intersection(_statements(module)).difference(known)
    scope = {"__name__": module, **known, **{name: _value(module, name) for name in needed}}
    exec(compile(ast.fix_missing_locations(ast.Module([statement], [])), module, "exec"), scope)
    return scope


def _names(nodes: Iterable[ast.AST], use: type[ast.expr_context] = ast.Load) -> set[str]:
    parts = (part for node in nodes for part in ast.walk(node))
    return {part.id for part in parts if isinstance(part, ast.Name) and isinstance(part.ctx, use)}


def _origin(statement: ast.stmt | None, name: str) -> tuple[str, str] | None:
    """Return the module and the name there, if `statement` imports `name` from planrl."""
    if isinstance(statement, ast.ImportFrom) and (statement.module or "").startswith("planrl."):
        (alias,) = (each for each in statement.names if (each.asname or each.name) == name)
        return str(statement.module), alias.name
    return None


@cache
def _statements(module: str) -> dict[str, ast.stmt]:
    """Return the statement that defines each of a module's globals."""
    path = _ROOT.joinpath(*module.split("."))
    path = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
    found: dict[str, ast.stmt] = {}
    for statement in ast.parse(path.read_bytes()).body:
        match statement:
            case ast.Import(names=aliases) | ast.ImportFrom(names=aliases):
                names = {each.asname or each.name.partition(".")[0] for each in aliases}
            case ast.ClassDef(name=name) | ast.FunctionDef(name=name):
                names = {name}
            case ast.Assign() | ast.AnnAssign() | ast.TypeAlias():
                names = _names([statement], ast.Store)
            case _:
                continue
        found |= dict.fromkeys(names, statement)
    return found
