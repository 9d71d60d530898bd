"""Writing out a class or function that was defined in a notebook or a script, with all that it refers to."""

import ast
import inspect
import linecache
import symtable
import textwrap
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from functools import partial
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from simshot.errors import SimshotError

REMEDY = "Move it to a .py file beside your notebook or script, import it from there, and fit again."


class Script:
    """A module that stands alone. Each name is defined after those that it needs."""

    def __init__(self) -> None:
        self.modules: set[str] = set()  # those that it imports
        self._lines: list[str] = []
        self._named: set[str] = set()
        self._made: dict[FunctionType, str] = {}  # lambdas and closures, whose own names may be shared

    def text(self) -> str:
        return "\n\n".join(self._lines) + "\n"

    def add(self, thing: Any) -> str:
        """Define a class or function, and give its name."""
        if isinstance(thing, FunctionType) and not _is_at_top_level(thing):
            return self._made.get(thing) or self._make(thing)
        name = thing.__name__
        if name not in self._named:
            self._named.add(name)
            source, namespace = _source_of(thing)
            for needed in _global_names(symtable.symtable(source, name, "exec")):
                if needed in namespace and needed not in self._named and not needed.startswith("__"):
                    self._bind(needed, namespace[needed], name)
            self._lines.append(source)
        return name

    def _make(self, function: FunctionType) -> str:
        """A lambda or closure is made by a function whose arguments are all that it sees."""
        name = self._made[function] = f"_made_{len(self._made)}"
        code, namespace = function.__code__, function.__globals__ | _enclosed([function])
        body = _maker_body(function)
        maker = f"def {name}({', '.join(code.co_freevars)}):\n{body}"
        used = dict.fromkeys([*code.co_freevars, *_global_names(symtable.symtable(maker, name, "exec"))])
        seen = {
            each: "None" if namespace[each] is function else self._value(each, namespace[each], code.co_name)
            for each in used
            if each in namespace
        }
        self._lines.append(f"def {name}({', '.join(seen)}):\n{body}")
        self._lines.append(f"{name} = {name}({', '.join(seen.values())})")
        for attribute in ("__defaults__", "__kwdefaults__"):
            if defaults := getattr(function, attribute):
                self._lines.append(f"{name}.{attribute} = {self._value('defaults', defaults, code.co_name)}")
        # So that the copy can be saved again, by this name.
        self._lines.append(f"{name}.__module__, {name}.__qualname__ = __name__, {name!r}")
        return name

    def _bind(self, name: str, value: Any, user: str) -> None:
        expression = self._value(name, value, user)
        self._named.add(name)
        if expression != name:
            self._lines.append(f"{name} = {expression}")

    def _value(self, name: str, value: Any, user: str) -> str:
        try:
            return self._expression(value)
        except TypeError as error:
            raise SimshotError(f"{user} cannot be saved: it uses `{name}`, which {error}. {REMEDY}") from None

    def _expression(self, value: Any) -> str:
        """Python that gives `value` again."""
        if isinstance(value, ModuleType):
            if value.__name__ not in self.modules:
                self.modules.add(value.__name__)
                self._lines.append(
                    f"import {value.__name__} as _imported"
                )  # for those who read what it imports
            return f"__import__('importlib').import_module({value.__name__!r})"
        if (
            callable(value)
            and isinstance(inspect.unwrap(value), type | FunctionType)
            and _is_unimportable(value)
        ):
            return self.add(value)
        if isinstance(value, MethodType) and not isinstance(value.__self__, type):
            return f"{self._expression(value.__self__)}.{value.__name__}"
        if callable(value) and (module := inspect.getmodule(value)) and hasattr(value, "__name__"):
            return f"{self._expression(module)}.{value.__name__}"
        if isinstance(value, partial):
            function, positional, named = map(self._expression, (value.func, value.args, value.keywords))
            return f"{self._expression(partial)}({function}, *{positional}, **{named})"
        if isinstance(value, np.ndarray | np.generic):
            return f"{self._expression(np)}.array({self._expression(value.tolist())})[()]"
        if is_dataclass(value):
            given = (f"{f.name}={self._expression(getattr(value, f.name))}" for f in fields(value) if f.init)
            return f"{self._expression(type(value))}({', '.join(given)})"
        if type(value) is dict:
            return f"dict({self._expression(list(value.items()))})"
        if type(value) in (list, tuple):
            return f"{type(value).__name__}([{', '.join(map(self._expression, value))}])"
        if type(value) is float:
            return f"float({str(value)!r})"  # which serves for inf and nan too
        if value is None or type(value) in (bool, int, str):
            return repr(value)
        raise TypeError(f"is a {type(value).__name__}")


def _is_unimportable(thing: Any) -> bool:
    return thing.__module__ == "__main__" or "<" in thing.__qualname__


def _is_at_top_level(function: FunctionType) -> bool:
    return getattr(inspect.unwrap(function), "__globals__", {}).get(function.__name__) is function


def _source_of(thing: Any) -> tuple[str, dict[str, Any]]:
    """Its text, and the names that it can see.

    `inspect` cannot find a notebook's class, but each of its methods knows the cell that it came from.
    """
    members = vars(thing).values() if isinstance(thing, type) else [thing]
    for function in (
        each for each in map(inspect.unwrap, filter(callable, members)) if isinstance(each, FunctionType)
    ):
        code = function.__code__
        lines = linecache.getlines(code.co_filename)
        for node in ast.walk(ast.parse("".join(lines))):
            if isinstance(node, ast.ClassDef | ast.FunctionDef) and node.name == thing.__name__:
                first = min(each.lineno for each in (node, *node.decorator_list))
                if first <= code.co_firstlineno <= (node.end_lineno or first):
                    text = textwrap.dedent("".join(lines[first - 1 : node.end_lineno])).rstrip()
                    return text, function.__globals__ | _enclosed(members)
    raise _no_source(thing.__name__)


def _maker_body(function: FunctionType) -> str:
    """Lines that define and return it, without its decorators, defaults and annotations."""
    code = function.__code__
    tree = ast.parse("".join(linecache.getlines(code.co_filename)))
    nodes = [
        node for node in ast.walk(tree) if isinstance(node, ast.Lambda | ast.FunctionDef) and _is(node, code)
    ]
    if not nodes:
        raise _no_source(code.co_name)
    node = nodes[-1]  # the innermost
    node.args.defaults, node.args.kw_defaults = [], [None] * len(node.args.kwonlyargs)
    for argument in ast.walk(node.args):
        if isinstance(argument, ast.arg):
            argument.annotation = None
    if isinstance(node, ast.Lambda):
        return f"    return {ast.unparse(node)}"
    node.decorator_list, node.returns = [], None
    return textwrap.indent(f"{ast.unparse(node)}\nreturn {node.name}", "    ")


def _is(node: ast.Lambda | ast.FunctionDef, code: CodeType) -> bool:
    """Lambdas may share a line, so one is known by where its instructions come from."""
    if isinstance(node, ast.FunctionDef):
        first = min([node.lineno, *(each.lineno for each in node.decorator_list)])
        return (node.name, first) == (code.co_name, code.co_firstlineno)
    arguments = tuple(each.arg for each in (*node.args.posonlyargs, *node.args.args))
    if ("<lambda>", node.lineno, arguments) != (
        code.co_name,
        code.co_firstlineno,
        code.co_varnames[: code.co_argcount],
    ):
        return False
    begins, ends = (node.lineno, node.col_offset), (node.end_lineno or 0, node.end_col_offset or 0)
    return all(begins <= (line or 0, start or 0) < ends for line, _, start, end in code.co_positions() if end)


def _no_source(name: str) -> SimshotError:
    return SimshotError(f"{name} cannot be saved, since Python has not kept its source. {REMEDY}")


def _enclosed(members: Any) -> dict[str, Any]:
    """What functions see of the function that they were defined in."""
    functions = (each for each in members if isinstance(each, FunctionType))
    return {
        name: value for each in functions for name, value in inspect.getclosurevars(each).nonlocals.items()
    }


def _global_names(scope: symtable.SymbolTable) -> Iterator[str]:
    yield from (each.get_name() for each in scope.get_symbols() if each.is_global() and each.is_referenced())
    for inner in scope.get_children():
        yield from _global_names(inner)
