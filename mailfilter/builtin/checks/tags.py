"""The `name=value; ...` lists that DKIM signatures, DKIM keys and DMARC records are written in."""


def read_tags(text: str) -> dict[str, str] | None:
    """The tags in order, or None if one has no `=` or comes twice (RFC 6376, 3.2)."""
    pairs = [each.partition("=") for each in text.split(";") if each.strip()]
    tags = {name.strip(): value.strip() for name, equals, value in pairs if equals}
    return tags if len(tags) == len(pairs) else None


def items(value: str) -> list[str]:
    """The parts of a tag's value that are separated by colons, in lower case."""
    return "".join(value.lower().split()).split(":")
