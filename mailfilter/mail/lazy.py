"""Attributes that are worked out on first use, on objects that are made for each message."""

import functools
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    lazy = functools.cached_property
else:

    class lazy(functools.cached_property):
        """Python 3.11's `cached_property` takes a lock, which costs more than most of these values do."""

        def __get__(self, instance, owner=None):
            if instance is None:
                return self
            value = self.func(instance)
            setattr(instance, self.attrname, value)
            return value
