import csv
import io
from pathlib import Path

import pytest

from mailfilter.api.errors import MailfilterError
from tests.support.mail import spam

CONFIG = """
[ensemble.members]
linear = {classifier = "svm", extractors = ["words", "urls"]}
tree = {classifier = {name = "tree-rules", depth = 1}, extractors = [{name = "urls", variant = "whole"}]}
"""


def test_rules_are_printed_and_weights_exported(run, folder):
    folder("spam", [spam(number) + b"http://a.example/;=1+1\r\n" for number in range(30)])
    Path("c.toml").write_text(CONFIG)
    run("learn", "--config", "c.toml")
    run("train", "--config", "c.toml", mail=None)
    printed = run("model", "--config", "c.toml", mail=None)
    assert 'if has "urls:http://a.example/;=1+1" then spam (coverage 42.9%, accuracy 100.0%)' in printed
    table = csv.DictReader(io.StringIO(run("model", "--config", "c.toml", "--export", "-", mail=None)))
    weights = {(row["member"], row["feature"]): float(row["weight"]) for row in table}
    assert weights["linear", "words:agenda"] < 0 < weights["linear", "urls:a.example"]
    assert weights["tree", "urls:http://a.example/;'=1+1"] > 0
    assert not any("#" in feature for _, feature in weights)


def test_without_a_model_it_says_so_and_makes_no_state(run):
    with pytest.raises(MailfilterError, match="no model"):
        run("model", mail=None)
    assert not Path("state").exists()
