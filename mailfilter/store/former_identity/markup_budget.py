"""How much HTML release 0.1.0 parsed. Never change what it computes."""

import re

MAX_TAGS = 3000
"""Per message."""
_HARMLESS_CHARACTERS = 3000
_STEPS_PER_CHARACTER = 60

_QUOTED_BRACKET = re.compile(r"""=\s*+(?=("[^">]*+>[^"]*+|'[^'>]*+>[^']*+))""")
_SEPARATORS = re.compile(r"""[\s/"']+""")


def parsed_length(source: str, max_tags: int) -> int:
    """Where to stop parsing: after `max_tags` tags, or at one that is crowded with attributes."""
    end = len(source)
    if source.count("<") > max_tags:
        end -= len(source.split("<", max_tags + 1)[-1]) + 1
    return min(end, _crowded_tag(source)) if end > _HARMLESS_CHARACTERS else end


def _crowded_tag(source: str) -> int:
    stretches = _without_quoted_brackets(source).split(">")
    if max(map(len, stretches)) > _HARMLESS_CHARACTERS // 3:
        offset = 0
        for stretch in stretches:
            if (start := stretch.find("<")) >= 0 and len(stretch) > _HARMLESS_CHARACTERS // 3:
                attributes = len(_SEPARATORS.findall(stretch, start))
                if attributes**2 > _STEPS_PER_CHARACTER * (len(stretch) - start):
                    return offset + start
            offset += len(stretch) + 1
    return len(source)


def _without_quoted_brackets(source: str) -> str:
    """Blank out each `>` that might be in a quoted value, so that those left surely end any tag."""
    pieces: list[str] = []
    done = 0
    for match in _QUOTED_BRACKET.finditer(source):
        start, end = max(match.start(1), done), max(match.end(1), done)
        pieces += source[done:start], source[start:end].replace(">", "_")
        done = end
    return "".join(pieces) + source[done:]
