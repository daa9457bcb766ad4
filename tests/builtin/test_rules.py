import itertools
import re
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse import csr_matrix

from mailfilter import Message
from mailfilter.api.errors import ConfigError
from mailfilter.config import load_config
from mailfilter.registry import ROLES
from tests.support.mail import compose

RULES = """
[[rule]]
if.header.Subject = 'you (have )?won'
unless.header.from = '@lottery\\.example'
then = "spam"

[[rule]]
if.text = '^café$'
then = "ham"
weight = 3

[[rule]]
if.feature."html:image-only" = 1
then = "spam"
"""


def mail(subject, body, sender="a@example.org"):
    return Message(compose(sender, subject, body, headers="Content-Type: text/plain; charset=utf-8\n"))


@pytest.fixture
def written(registry, tmp_path):
    def build(source=RULES, encoding="utf-8", **options):
        (tmp_path / "rules.toml").write_bytes(source.encode(encoding))
        return registry.build(
            "classifier", {"name": "rules", "file": str(tmp_path / "rules.toml"), **options}
        )

    return build


@pytest.mark.parametrize(
    ("strategy", "expected"),
    [("first-match", [1, 0]), ("ham-first", [0, 0]), ("spam-first", [1, 1]), ("weighted", [0.25, 0.25])],
)
def test_strategies_settle_conflicts(written, strategy, expected):
    rules = written(strategy=strategy)
    first = rules.judge(mail("YOU WON", "Café"), {})
    assert [first, rules.judge(mail("Hello", "Café"), {"html:image-only": 1})] == expected


@pytest.mark.parametrize(("default", "expected"), [("abstain", None), ("ham", 0), ("spam", 1)])
def test_the_default_applies_when_no_rule_matches(written, default, expected):
    assert written(default=default).judge(mail("You won", "Hi", "x@lottery.example"), {}) == expected


def test_written_rules_print_coverage_and_accuracy(written):
    rules = written(default="ham")
    examples = [(mail(subject, "Hi"), {}) for subject in ("You won", "You won", "You have won", "Lunch")]
    rules.learn(examples, np.array([1, 1, 0, 0]))
    assert rules.describe([]) == [
        "if subject matches /you (have )?won/ and not from matches /@lottery\\.example/ then spam"
        " (coverage 75.0%, accuracy 66.7%)",
        "if text matches /^café$/ then ham (coverage 0.0%)",
        'if "html:image-only" >= 1 then spam (coverage 0.0%)',
        "otherwise ham (coverage 25.0%, accuracy 100.0%)",
    ]


def test_a_file_saved_on_windows_or_with_split_accents_means_the_same(written):
    source = RULES.replace("\n", "\r\n").replace("é", "e\u0301")
    assert written(source, "utf-8-sig").judge(mail("Hello", "One\ncafé\ntwo"), {}) == 0


def test_pasted_spaces_and_wide_brackets_match_plain_ones(written):
    assert written(RULES.replace("café", "a\u00a0（b")).judge(mail("Hello", "a (b"), {}) == 0


@pytest.mark.parametrize(
    ("source", "encoding", "complaint"),
    [
        (RULES, "utf-16", "save it as UTF-8"),
        (RULES.replace("won'", "won('"), "utf-8", r"bad regular expression.*rule\[0\]"),
        (RULES.replace("if.text", "if.txet"), "utf-8", r"txet.*rule\[1\]"),
        (RULES.replace(".Subject", '."Subject:"'), "utf-8", "not a header name"),
        ('[[rule]]\nthen = "spam"', "utf-8", "needs an `if`"),
        (RULES.replace("^café$", ""), "utf-8", r"length >= 1.*rule\[1\].if.text"),
        ("[[rule]\n", "utf-8", "line 1"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(written, source, encoding, complaint):
    with pytest.raises(ConfigError, match=complaint):
        written(source, encoding)


def test_the_manual_lists_every_part_and_its_examples_are_valid(registry, tmp_path):
    page = (Path(__file__).parents[2] / "docs/parts.md").read_text()
    assert [name for role in ROLES for name in registry.offers[role] if f"`{name}`" not in page] == []
    *configs, rules = re.findall(r"```toml\n(.*?)```", page, re.S)
    (tmp_path / "rules.toml").write_text(rules)
    (tmp_path / "c.toml").write_text("\n".join(configs))
    registry.check(load_config(tmp_path / "c.toml").ensemble)


TABLE = np.array(list(itertools.product((0, 1), repeat=5)) * 10, np.float32)
NAMES = list("abcde")


def learned(registry, labels, values=TABLE, **part):
    return registry.build("classifier", part).fit(csr_matrix(values), labels.astype(int))


@pytest.mark.parametrize("name", ["ripper", "tree-rules"])
def test_learners_find_the_true_rules(registry, name):
    a, b, c, _, _ = TABLE.T == 1
    labels = a | (b & ~c)
    rules = learned(registry, labels, name=name)
    assert list(rules.predict_proba(csr_matrix(TABLE))[:, 1] > 0.5) == list(labels)
    spam_rules = {
        frozenset((each.column, each.above) for each in r.conditions) for r in rules.rules if r.spam
    }
    assert spam_rules == {frozenset({(0, True)}), frozenset({(1, True), (2, False)})}
    assert 'if has "a" then spam (coverage 50.0%, accuracy 100.0%)' in rules.describe(NAMES)


def test_ripper_prunes_conditions_that_fit_noise(registry):
    random = np.random.default_rng(0)
    values = (random.random((600, 30)) < 0.3).astype(np.float32)
    labels = (values[:, 0] == 1) ^ (random.random(600) < 0.03)
    rules = learned(registry, labels, values, name="ripper")
    assert [each.column for each in rules.rules[0].conditions] == [0]
    assert len(rules.rules) <= 3


def test_a_tree_of_depth_one_is_1r_and_keeps_numeric_thresholds(registry):
    values = np.column_stack([TABLE[:, 0], np.arange(len(TABLE)) % 10 + 1])
    rules = learned(registry, values[:, 1] > 7, values, name="tree-rules", depth=1, numeric=True)
    assert rules.describe(["a", "size"])[:2] == [
        'if "size" <= 7.5 then ham (coverage 70.0%, accuracy 100.0%)',
        'if "size" > 7.5 then spam (coverage 30.0%, accuracy 100.0%)',
    ]
