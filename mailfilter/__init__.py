"""The plugin API. docs/plugins.md is the tutorial."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mailfilter.api.public import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        """On first use, so that the command line can set NumPy's thread count before it is imported."""
        functions = ("hookimpl", "is_authenticated", "registered_domain", "token_ids")
        if not (name[0].isupper() or name in (*functions, "__all__")):
            raise AttributeError(name)  # `from mailfilter import disk` asks here before it finds the module
        return getattr(import_module("mailfilter.api.public"), name)
