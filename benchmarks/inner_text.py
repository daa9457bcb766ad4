"""The HTML reader beside Chromium's `innerText`, word by word. benchmarks/reading.md has the method.

python -m benchmarks.inner_text CORPORA/household CORPORA/notices

Needs Debian's chromium, which is given no way to reach the network.
"""

import argparse
import json
import os
import re
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from selectolax.lexbor import LexborHTMLParser

from benchmarks.tables import heading, row
from mailfilter import Message
from mailfilter.mail.lookalikes import undisguise

WIDTHS = (1280, 375)
HARNESS = """<!DOCTYPE html><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline';
  script-src 'unsafe-inline'"><body><pre></pre><script>
const texts = PAGES.map(page => WIDTHS.map(width => {
  const frame = document.createElement("iframe");
  frame.sandbox = "allow-same-origin";
  frame.width = width;
  document.body.append(frame);
  frame.contentDocument.write(page);
  frame.contentDocument.close();
  const text = frame.contentDocument.documentElement.innerText;
  frame.remove();
  return text.toWellFormed();
}));
document.querySelector("pre").textContent = JSON.stringify(texts);
</script>"""
OFFLINE = (
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
)


def inner_texts(pages: list[str]) -> list[list[str]]:
    """Each page's text at each of the widths."""
    with tempfile.TemporaryDirectory() as folder:
        harness = Path(folder, "harness.html")
        script = HARNESS.replace("WIDTHS", json.dumps(WIDTHS))
        harness.write_text(script.replace("PAGES", json.dumps(pages).replace("<", "\\u003c")))
        command = ["chromium", "--headless", *OFFLINE, f"--user-data-dir={folder}/profile", "--dump-dom"]
        command += ["--no-sandbox"] * (os.geteuid() == 0)  # It does not start as root otherwise.
        dom = subprocess.run(
            [*command, harness.as_uri()], capture_output=True, check=True, timeout=300
        ).stdout
    return json.loads(LexborHTMLParser(dom).css_first("pre").text())


def words(text: str) -> Counter[str]:
    return Counter(re.findall(r"\w+", undisguise(text).casefold()))


def compare(folder: Path, verbose: bool) -> None:
    messages = {path: Message(path.read_bytes()) for path in sorted(folder.rglob("*.eml"))}
    messages = {path: message for path, message in messages.items() if message.html}
    totals: Counter[str] = Counter()
    texts = inner_texts([message.html for message in messages.values()])
    for (path, message), (wide, narrow) in zip(messages.items(), texts, strict=True):
        theirs, ours = words(wide) | words(narrow), words(message.html_text)
        lost = theirs - ours - words(message.hidden_text)
        extra = Counter({word: count for word, count in ours.items() if word not in theirs})
        found = {"lost": lost, "hidden": theirs - ours - lost, "extra": extra}
        totals.update({name: each.total() for name, each in found.items()}, words=theirs.total())
        totals["agreeing"] += not lost and not found["extra"]
        if verbose and any(found.values()):
            print(path.name, {name: (each.total(), list(each)[:8]) for name, each in found.items() if each})
    shares = [f"{totals[name] / totals['words']:.2%}" for name in ("lost", "hidden", "extra")]
    row(folder.name, len(messages), f"{totals['words']:,}", *shares, totals["agreeing"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--verbose", action="store_true", help="show the words that differ")
    arguments = parser.parse_args()
    heading("corpus", "pages", "words", "lost", "hidden", "extra", "pages with none lost or extra")
    for folder in arguments.folders:
        compare(folder, arguments.verbose)


if __name__ == "__main__":
    main()
