"""Undoing the wrapping that mail gateways put around every link, which says nothing about the sender."""

import re
from urllib.parse import unquote

_MAX_WRAPPINGS = 3
_URL_CHARACTERS = 4000
_INNER_CHARACTERS = 600

_GATEWAY = re.compile(
    r"https?://(?:[\w-]++\.)*?(?:"
    r"safelinks\.protection\.(?:outlook\.(?:com|cn)|office365\.us)(?:/[^#?]*)?\?(?:[^#]*?&)?url=(?P<quoted>[^&#]+)"
    r"|urldefense(?:\.proofpoint)?\.(?:com|us)/(?:v1/url\?u=(?P<v1>[^&#]+)|v2/url\?u=(?P<v2>[^&#]+)"
    r"|v3/__(?P<v3>.+?)__;)"
    r"|linkprotect\.cudasvc\.com/url\?a=(?P<barracuda>[^&#]+)"
    r"|secure-web\.cisco\.com/[\w-]+/(?P<cisco>http.+)"
    r")",
    re.I,
)
_MAY_BE_GATEWAY = re.compile(r"safelinks\.|urldefense\.|linkprotect\.|secure-web\.")
_PROOFPOINT_V2 = str.maketrans("-_", "%/")
_ONE_SLASH = re.compile(r"\A(https?:/)(?!/)", re.I)


def unwrapped(url: str) -> str:
    """The link that Microsoft, Proofpoint, Barracuda or Cisco wrapped; any other URL as it is."""
    if not _MAY_BE_GATEWAY.search(url, 4, 60):
        return url
    for _ in range(_MAX_WRAPPINGS):
        if not (found := _GATEWAY.match(url[:_URL_CHARACTERS])):
            break
        inner = found[found.lastgroup or 0][:_INNER_CHARACTERS]
        if found.lastgroup == "v3":  # It is not quoted, but has `*` in place of some punctuation.
            url = _ONE_SLASH.sub(r"\1/", inner)
        else:
            url = unquote(inner.translate(_PROOFPOINT_V2) if found.lastgroup == "v2" else inner)
    return url
