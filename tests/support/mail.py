"""Model-written mail for tests: varied, the same on every run, and easy to learn."""

import random

COMMON = "the a to and of you for your is in on this with we it please today now".split()
HAM = """meeting agenda minutes review patch build release branch lunch garden schedule draft report budget
quarter notes thanks colleague project server migration ticket weekend recipe library chapter train""".split()
SPAM = """winner prize cash casino pills cheap discount bonus jackpot lottery claim urgent million offer
unsubscribe guaranteed crypto profit loan pharmacy exclusive click free miracle bargain rolex""".split()


def compose(sender, subject, body, number=0, headers=""):
    head = (
        f"From: {sender}\nTo: user@example.com\nSubject: {subject}\n"
        f"Date: Mon, 4 Jan 2027 10:{number % 60:02}:00 +0000\n"
        f"Message-ID: <{number}.{sender}>\n{headers}"
    )
    return f"{head}\n{body}\n".replace("\n", "\r\n").encode()


def _message(number, vocabulary, domain):
    chance = random.Random(f"{domain}{number}")

    def words(count):
        return " ".join(chance.choice(chance.choice((COMMON, vocabulary, vocabulary))) for _ in range(count))

    body = "\n".join(words(10).capitalize() + "." for _ in range(chance.randint(3, 8)))
    return compose(f"{chance.choice(vocabulary)}{number}@{domain}", words(5), body, number)


def ham(number):
    return _message(number, HAM, "example.org")


def spam(number):
    return _message(number, SPAM, "deals.example")


def examples(count):
    """`count` of each class, as the trainer takes them."""
    return [(make(number), make is spam) for number in range(count) for make in (ham, spam)]
