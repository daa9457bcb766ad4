"""Every built-in part, and the options worth a run of their own."""

from mailfilter.config.ensemble import PluginsConfig
from mailfilter.evaluation.search.extractors import variants
from mailfilter.registry import ROLES, Registry

RULES = """
[[rule]]
if.text = 'winner|prize|cash|casino|pills|bonus'
if.feature."sentences:count" = 1
then = "spam"
"""
_OPTIONS = {
    "sklearn": [{"estimator": "sklearn.ensemble.ExtraTreesClassifier", "n_estimators": 3}],
    "adaboost": [{"rounds": 8}],
    "bagging": [{"estimator": "sklearn.naive_bayes.GaussianNB", "feature_share": 0.8, "bags": 3}],
    "graham": [{}, {"combining": "fisher"}],
    "svm": [{}, {"kernel": "rbf"}],
}
_REGISTRY = Registry.load(PluginsConfig())
NAMES = {role: sorted(_REGISTRY.offers[role]) for role in ROLES}
EXTRACTORS = list(variants(_REGISTRY))
CLASSIFIERS = [{"name": name, **each} for name in NAMES["classifier"] for each in _OPTIONS.get(name, [{}])]


def with_files(part, folder):
    if part["name"] != "rules":
        return part
    (folder / "rules.toml").write_text(RULES)
    return part | {"file": str(folder / "rules.toml"), "default": "ham"}
