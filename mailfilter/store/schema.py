"""The tables as they are now. A change needs a revision in migrations/versions, named in REVISION."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    text,
)

REVISION = "0006"
metadata = MetaData()

# One row. Every writer updates it first, so writers take turns in either database.
site = Table(
    "site",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("revision", BigInteger, nullable=False),  # rises whenever the examples change
    Column("corrections", Text, nullable=False),  # differs whenever the corrections change
    Column("model", Text),
    Column("rolled_back", Boolean, nullable=False),
    Column("attempted", Text),  # the revision and digest that were last trained on
    Column("outcome", Text),
    Column("detail", Text),
    Column("preferences", Text, nullable=False),  # differs whenever the moves change
    Column("forced", Boolean, nullable=False),  # the next training is to overrule the guard
    Column("aged_out", BigInteger, nullable=False),  # how many examples `max_age_days` has dropped
    Column("crowded_out", BigInteger, nullable=False),  # and how many `max_examples` has
    Column("listings", Text, nullable=False, server_default=""),  # differs whenever the listings change
)

# What each source last said of each message. Withdrawn and `forget` rows outlive the message.
labels = Table(
    "labels",
    metadata,
    Column("identity", Text, primary_key=True),
    Column("source", Text, primary_key=True),
    Column("label", Text),  # NULL once withdrawn
    Column("at", Double, nullable=False),
)

# Each message's latest label.
examples = Table(
    "examples",
    metadata,
    Column("identity", Text, primary_key=True),
    Column("label", Text, nullable=False),
    Column("source", Text, nullable=False),
    Column("at", Double, nullable=False),
    Column("revision", BigInteger, nullable=False),
    Column("score", Double),  # held out, from the last training
    Column("sender", Text),  # NULL until the message has been read for it
    Column("standing", Text),  # a store.examples.Standing
    Column("first_right", Boolean),  # whether the first model trained on it judged it rightly, held out
    Index("examples_by_sender", "sender"),
    Index("examples_by_source", "source", "label"),
    Index("examples_by_revision", "revision"),
)

bodies = Table(
    "bodies",
    metadata,
    Column("identity", Text, primary_key=True),
    Column("raw", LargeBinary, nullable=False),
)

corrections = Table(
    "corrections",
    metadata,
    Column("identity", Text, primary_key=True),
    Column("source", Text, primary_key=True),
    Column("label", Text, nullable=False),
    Column("at", Double, nullable=False),
    Column("revision", BigInteger, nullable=False),
    Column("waiting", Boolean, nullable=False),
    Column("sketch", LargeBinary, nullable=False),
    Column("private", Boolean, nullable=False),  # it stays its user's own, however many agree
    Column("forged", Boolean, nullable=False),  # the message had failed authentication
)

# Users' moves and choices, by the address, domain or list that they concern.
moves = Table(
    "moves",
    metadata,
    Column("mailbox", Text, primary_key=True),
    Column("sender", Text, primary_key=True),
    Column("identity", Text, primary_key=True),  # empty for an outright choice
    Column("label", Text, nullable=False),
    Column("bulk", Boolean, nullable=False),
    Column("forged", Boolean, nullable=False),
    Column("at", Double, nullable=False),
    Index("moves_by_sender", "sender"),
    sqlite_with_rowid=False,
)

models = Table(
    "models",
    metadata,
    Column("version", Text, primary_key=True),
    Column("revision", BigInteger, nullable=False),
    Column("digest", Text, nullable=False),
    Column("facts", Text, nullable=False),  # JSON
    Column("data", LargeBinary, nullable=False),
)

# The files that each node has read. Names are hashed.
files = Table(
    "files",
    metadata,
    Column("node", BigInteger, primary_key=True, autoincrement=False),
    Column("folder", BigInteger, primary_key=True, autoincrement=False),
    Column("name", BigInteger, primary_key=True, autoincrement=False),
    Column("size", BigInteger, nullable=False),
    Column("modified", BigInteger, nullable=False),  # nanoseconds
    Column("arrived", Double, nullable=False),
    Column("identity", Text),  # of its last message
    Column("skipped", Text),
    Column("path", Text),  # only if skipped
    Column("copies", Integer),  # of a message in Junk, in its user's other folders; NULL until counted
    Index("files_by_reason", "skipped"),
    sqlite_with_rowid=False,
)

# What history is searched by. It is narrow and kept in order of time, so reading all of it is quicker than
# keeping an index for each column up to date.
history = Table(
    "history",
    metadata,
    Column("time", Double, primary_key=True),
    Column("id", Text, primary_key=True),
    Column("verdict", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("queue_ids", Text, nullable=False),
    Column("senders", Text, nullable=False),
    Column("recipients", Text, nullable=False),
    Column("subject", Text, nullable=False),
    sqlite_with_rowid=False,
)

history_records = Table(
    "history_records",
    metadata,
    Column("id", Text, primary_key=True),
    Column("identity", Text),
    Column("data", LargeBinary, nullable=False),  # a Record in MessagePack
    Index("history_by_identity", "identity", sqlite_where=text("identity IS NOT NULL")),
)

history_hours = Table(
    "history_hours",
    metadata,
    Column("hour", Integer, primary_key=True, autoincrement=False),  # since the epoch
    Column("verdict", Text, primary_key=True),
    Column("action", Text, primary_key=True),
    Column("messages", BigInteger, nullable=False),
)

# Who wrote to whom, and who has authenticated: see adjust/senders/sightings.py.
sightings = Table(
    "sightings",
    metadata,
    Column("kind", Text, primary_key=True),
    Column("owner", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("detail", Text, primary_key=True),
    Column("first", Double, nullable=False),
    Column("expires", Double, nullable=False),
    Column("times", BigInteger, nullable=False),  # 0 once it is reset
    Column("revision", BigInteger, nullable=False),
    Index("sightings_by_revision", "revision"),
)

example_facts = Table(
    "example_facts",
    metadata,
    Column("identity", Text, primary_key=True),
    Column("facts", Text, nullable=False),  # JSON
)

# The proven address, domain, list, network and route of each example.
example_senders = Table(
    "example_senders",
    metadata,
    Column("identity", Text, primary_key=True),
    Column("kind", Text, primary_key=True),
    Column("name", Text, nullable=False),
    sqlite_with_rowid=False,
)

# The senders that are allowed or blocked in the console.
listings = Table(
    "listings",
    metadata,
    Column("party", Text, primary_key=True),
    Column("side", Text, nullable=False),
    Column("at", Double, nullable=False),
)
