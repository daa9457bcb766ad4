"""How long work reports on itself."""

from collections.abc import Callable

Progress = Callable[[str, int, int | None], None]
"""Called with a stage's name, the steps done, and the steps in all where that is known."""


def silent(stage: str, done: int, total: int | None) -> None:
    """Report to nobody."""
