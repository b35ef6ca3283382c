"""Lets us see the exceptions that a submission catches, since what runs after one is usually a fallback."""

import ast
from collections.abc import Callable
from typing import Any

_HOOK = "__mxverify_caught__"
_CATCH_ALL = {"BaseException", "Exception", "RuntimeError"}


def observe(tree: ast.Module, namespace: dict[str, Any], hook: Callable[[bool], None]) -> None:
    """Each `except` clause that does not raise first calls `hook`, saying whether it catches whatever comes."""
    namespace[_HOOK] = hook
    for handler in ast.walk(tree):
        if isinstance(handler, ast.ExceptHandler) and not any(isinstance(line, ast.Raise) for line in handler.body):
            call = ast.Call(ast.Name(_HOOK, ast.Load()), [ast.Constant(_catches_all(handler))], [])
            handler.body.insert(0, ast.copy_location(ast.Expr(call), handler))
    ast.fix_missing_locations(tree)


def _catches_all(handler: ast.ExceptHandler) -> bool:
    if handler.type is None:
        return True
    return any(isinstance(node, ast.Name) and node.id in _CATCH_ALL for node in ast.walk(handler.type))
