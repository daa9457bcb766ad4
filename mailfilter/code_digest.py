"""A digest of what code does: a change to its comments, docstrings or layout leaves it the same."""

import ast
import inspect
import os
import sys
from collections.abc import Iterable, Iterator
from functools import cached_property
from hashlib import blake2b
from pathlib import Path
from typing import Any

MODEL_PACKAGES = ("adjust", "api", "builtin", "mail", "scoring", "training")
"""Whole packages, since too much code costs only a training, and too little leaves a stale model."""


class Code:
    """The files are read at once, as they were imported. They are parsed only if the digest is asked for."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._files = [(path.suffix, path.read_bytes()) for path in paths if path.is_file()]

    @cached_property
    def digest(self) -> bytes:
        digest = blake2b(digest_size=8)
        for suffix, content in self._files:
            digest.update(_meaning_of_source(content) if suffix.lower() == ".py" else content)
        return digest.digest()


def own_code() -> Code:
    """Our code that shapes a model, and the data that it reads."""
    here = Path(__file__).parent
    return Code(path for name in MODEL_PACKAGES for path in _files_in(here / name))


def plugin_code(plugin: object) -> Code:
    """A plugin's file, or the source of the whole package that it is part of."""
    module = inspect.getmodule(plugin)
    top = module and sys.modules.get(module.__name__.partition(".")[0])
    if folders := getattr(top, "__path__", None):
        return Code(path for folder in folders for path in _files_in(Path(folder)) if path.suffix == ".py")
    return Code([Path(file)] if (file := getattr(module, "__file__", None)) else [])


def _files_in(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(set(folders) - {"__pycache__"})
        yield from (Path(parent, name) for name in sorted(names) if not name.startswith("."))


def _meaning_of_source(source: bytes) -> bytes:
    try:
        return ascii(_meaning(ast.parse(source))).encode()
    except (SyntaxError, ValueError, RecursionError):  # a package may hold a file that it never imports
        return source


def _meaning(node: Any) -> Any:
    """Unlike `ast.dump`, this leaves out empty fields, which differ from one Python to the next."""
    if isinstance(node, list):
        return [_meaning(each) for each in node if not _is_docstring(each)]
    if not isinstance(node, ast.AST):
        return node
    fields = [(name, _meaning(value)) for name, value in ast.iter_fields(node) if value not in (None, [])]
    return type(node).__name__, fields


def _is_docstring(node: Any) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
