"""Fuzz the whole pipeline, from a message's bytes to its stamped header and its record in history.

pip install atheris
python -m benchmarks.fuzz -max_total_time=240 [FOLDER_OF_MAIL]

The options are libFuzzer's. An input that raises, or that any stage fails on, is saved as crash-*.
"""

import itertools
import logging
import random
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["mailfilter"]):
    from mailfilter import Envelope, Message
    from mailfilter.cli.storing import open_node
    from mailfilter.pipeline.parts import Parts
    from mailfilter.pipeline.recording import record_of
    from mailfilter.pipeline.stages import Pipeline
    from mailfilter.policy.stamp import stamp
    from mailfilter.scoring.calls import direct

import msgspec

from mailfilter.mail.similarity import Sketch
from tests.mail.test_mutated import SAMPLES, mutated, read_everything
from tests.support.office import letter, zipped
from tests.support.site import Site, pitch

POLICY = """
[policy]
own_domains = ["example.com"]
own_people = ["Dana Whitfield <dana@example.com>"]
trusted_authserv_ids = ["mx.example.com"]
block = ["blocked.example"]
"""
VERIFIED = b"Authentication-Results: mx.example.com; dkim=pass header.d=shop.example; dmarc=pass\n"
ENVELOPE = Envelope("milter", "192.0.2.1", sender="ann@shop.example", recipients=("bob@example.com",))


def pipeline_in(folder: Path) -> Pipeline:
    """The default ensemble with a correction. Parts are called directly, so that no fault is blamed away."""
    site = Site(folder)
    site.configure(POLICY, ensemble="")
    site.teach()
    site.drop("spam", pitch())
    site.scan()
    return Pipeline(Parts(open_node(site.config).live(), direct), lambda outcome: None)


def check(pipeline: Pipeline, raw: bytes) -> None:
    try:
        pipeline.judge(raw, ENVELOPE).send(None)  # Nothing waits outside a daemon.
    except StopIteration as finished:
        decision = finished.value
    assert not decision.result.failures, decision.result.failures
    stamp(raw, decision, "[SPAM]", 1 << 20, verifier="mx.example.com")
    msgspec.msgpack.encode(record_of(decision))
    read_everything(message := Message(raw))
    Sketch.of(message)


def main() -> None:
    logging.disable()
    with tempfile.TemporaryDirectory() as folder:
        pipeline, seeds = pipeline_in(Path(folder, "site")), Path(folder, "seeds")
        seeds.mkdir()
        generator = random.Random(0)
        archive = letter("Dana Whitfield <dana@shop.example>", files=[("a.zip", zipped("a.pdf.exe"))])
        damaged = [mutated(generator) for _ in range(200)]
        for number, raw in enumerate(
            itertools.chain(set(SAMPLES), damaged, [pitch(), archive, VERIFIED + SAMPLES[0]])
        ):
            (seeds / str(number)).write_bytes(raw)
        atheris.Setup(
            [sys.argv[0], str(seeds), "-max_len=20000", *sys.argv[1:]], lambda raw: check(pipeline, raw)
        )
        atheris.Fuzz()


if __name__ == "__main__":
    main()
