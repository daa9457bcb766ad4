import pytest

from mailfilter.config import load_config
from mailfilter.policy.decision import Envelope
from mailfilter.policy.gate import Gate
from tests.support.frontends import scripted_scan


@pytest.fixture(scope="session")
def decide():
    def decide(raw, policy=(), scan=scripted_scan, **envelope):
        gate = Gate(load_config(None, {"policy": dict(policy)}), scan, print)
        return gate.decide(raw, Envelope("smtp", "127.0.0.1", **envelope))

    return decide
