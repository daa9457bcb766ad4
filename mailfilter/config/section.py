"""What all config sections have in common."""

import msgspec


class Section(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A TOML table. A `Path` in one is relative to the config file; `__post_init__` may raise ValueError."""
