import asyncio

import pytest

from mailfilter import Envelope
from mailfilter.config import load_config
from mailfilter.pipeline.stages import Pipeline
from mailfilter.policy.decision import Action
from tests.support.frontends import ScriptedParts, scripted_scan


@pytest.fixture(scope="session")
def decide():
    def decide(raw, policy=(), scan=scripted_scan, strongest=Action.REJECT, facts=None, **envelope):
        parts = ScriptedParts(load_config(None, {"policy": dict(policy)}), scan, facts)
        return asyncio.run(Pipeline(parts).judge(raw, Envelope("smtp", "127.0.0.1", **envelope), strongest))

    return decide
