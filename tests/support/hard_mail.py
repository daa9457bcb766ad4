"""Model-written mail that is hard to learn: ham and spam use the same words, at different rates."""

import random

from tests.support.mail import compose

_chance = random.Random(0)
WORDS = ["".join(_chance.choices("abcdefghiklmnoprstuvw", k=_chance.randint(4, 8))) for _ in range(600)]
LIKING = {False: [4, 1] * 300, True: [1, 4] * 300}


def words(spam, count, number):
    return " ".join(random.Random(f"{spam}{count}{number}").choices(WORDS, LIKING[spam], k=count))


def letter(spam, number, *, before="", header_of=None, headers="", tag="", footer=""):
    """`header_of` is the class whose senders and subjects it has, if that is not its own."""
    side = spam if header_of is None else header_of
    name, host = words(side, 2, number).split()
    body = f"{before} {words(spam, 50, number)}{footer}"
    return compose(f"{name}@{host}.org", tag + words(side, 5, number), body, number, headers)


def post(spam, number, name):
    """A letter as the discussion list `name` passes it on."""
    footer = (
        f"\n{'_' * 47}\n{name} mailing list\n{name}@lists.{name}.org\nhttps://lists.{name}.org/info/{name}"
    )
    headers = f"List-Post: <mailto:{name}@lists.{name}.org>\nReply-To: {name}@lists.{name}.org\n"
    return letter(spam, number, headers=headers, tag=f"[{name}] ", footer=footer)


def _page(sender, subject, text, links, number, headers=""):
    anchors = "".join(f'<a href="{link}"></a>' for link in links)
    body = f"<html><body><p>{text}</p>{anchors}</body></html>"
    return compose(sender, subject, body, number, f"Content-Type: text/html\n{headers}")


def pitch(number):
    """Spam from a domain that was made for the day and is named nowhere."""
    host = f"{WORDS[number % 600]}{number}.shop"
    text = words(True, 50, number)
    return _page(f"Desk <desk@{host}>", words(True, 5, number), text, [f"http://{host}/go"], number)


def receipt(number, shop=None):
    """A shop's own mail, in the very words that spam uses."""
    shop = shop or WORDS[number % 600]
    text = f"{words(True, 50, number)} Order 48{number:04}. Thank you from {shop}."
    links = [f"https://help.{shop}.com/{page}" for page in range(5)]
    return _page(f"{shop} <desk@{shop}.com>", f"{words(True, 5, number)} 48{number:04}", text, links, number)


def newsletter(number):
    return b"List-Unsubscribe: <mailto:leave@example.org>\r\n" + receipt(number)


def letters(count):
    """`count` of each class, as the trainer takes them."""
    return [(letter(spam, number), spam) for number in range(count) for spam in (False, True)]
