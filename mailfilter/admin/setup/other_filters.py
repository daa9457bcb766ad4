"""Telling whether a server filters spam already."""

import re

from mailfilter.admin.setup.postfix import FILTERS, Postfix
from mailfilter.admin.setup.postfix_files import without_comments
from mailfilter.admin.setup.root import Root

_SPAM_FILTER = re.compile(
    r"(?i)rspamd|rmilter|:1133[23]\b|spamass|spamc\b|spampd|spamd\b|amavis|mimedefang|bogofilter|dspam|mailscanner"
)
_OTHER_MILTER = re.compile(r"(?i)dkim|dmarc|arc\b|spf|srs|clam|grey|:(?:889[1-4]|12301|12345|54321|7357)\b")
_INSTALLED = ("/etc/rspamd", "/etc/spamassassin", "/etc/mail/spamassassin", "/etc/amavis")
_DELIVERY_SETTINGS = ("mailbox_command", "mailbox_transport", "virtual_transport")
_DELIVERY_FILES = ("/etc/procmailrc", "/etc/maildroprc")


def earlier_filter(root: Root, postfix: Postfix, ours: str) -> str:
    """The milter of a filter whose verdict we will see, or an empty string."""
    installed = any(map(root.exists, _INSTALLED))
    for milter in postfix.everywhere("smtpd_milters"):
        if _SPAM_FILTER.search(milter) or (
            installed and ours not in milter and not _OTHER_MILTER.search(milter)
        ):
            return milter
    return "".join(postfix.everywhere("smtpd_proxy_filter")[:1])


def later_filter(root: Root, postfix: Postfix) -> str:
    """Where a filter is named that gets the mail after the milters, or an empty string."""
    if filters := [each for each in postfix.everywhere(FILTERS[0]) if not _OTHER_MILTER.search(each)]:
        return filters[0]
    places = {name: postfix.main[name] for name in _DELIVERY_SETTINGS}
    places |= {name: without_comments(root.read(name) or "") for name in _DELIVERY_FILES}
    used = " ".join(places.values())
    places |= {
        entry.name: entry.line for entry in postfix.entries if entry.name in re.findall(r"[\w-]+", used)
    }
    return next((name for name, text in places.items() if _SPAM_FILTER.search(text)), "")
