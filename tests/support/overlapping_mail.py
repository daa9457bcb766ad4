"""Model-written ham and spam that use the same words and senders' domains, only at different rates.

Some messages of each class lean the wrong way, as real mail does, so a model makes mistakes on them.
"""

import random

from tests.support.mail import compose

_chance = random.Random(0)
WORDS = ["".join(_chance.choices("bcdfghklmnprstaeiou", k=6)) for _ in range(600)]
HAMMY, SPAMMY, STRANGE = WORDS[:200], WORDS[200:400], WORDS[400:]


def blend(name, spamminess, sender=None, headers="", kind=(), links=""):
    """`spamminess` is the share of the words that are commoner in spam. A `kind` adds words of its own."""
    chance = random.Random(name)
    words = [chance.choice(SPAMMY if chance.random() < spamminess else HAMMY) for _ in range(90)]
    words += chance.sample(kind, len(kind) * 3 // 4)
    chance.shuffle(words)
    sender = sender or f"{chance.choice(WORDS)}@{chance.choice(WORDS)}.example"
    body = f"{' '.join(words[4:])}\n{links}"
    return compose(sender, " ".join(words[:4]), body, chance.randrange(10**6), headers)


def ham(number, **options):
    return blend(f"ham{number}", random.Random(number).gauss(0.22, 0.08), **options)


def spam(number, **options):
    return blend(f"spam{number}", random.Random(-number).gauss(0.78, 0.08), **options)


def newsletter(number, name="weekly", spamminess=0.45):
    """Good mail that sounds a little like spam, with the same masthead in every issue."""
    headers = f"List-Id: <{name}.news.example>\nList-Unsubscribe: <mailto:leave@news.example>\n"
    masthead = random.Random(name).sample(STRANGE, 40)
    return blend(f"{name}{number}", spamminess, f"{name}@news.example", headers, masthead)


def alert(number):
    """The same short text every time, but for a code."""
    text = " ".join(HAMMY[:20])
    return compose("alerts@monitor.example", " ".join(HAMMY[20:24]), f"{text} {100_000 + number}", number)
