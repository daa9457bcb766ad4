"""The built-in parts by name. Each is imported when it is first asked for."""

import pkgutil
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from mailfilter import hookimpl


class Lazy(Mapping[str, Callable[..., Any]]):
    """Factories given as `module:attribute`, relative to one package."""

    def __init__(self, package: str, paths: dict[str, str]) -> None:
        self._package = f"{__package__}.{package}"
        self._paths = paths

    def __getitem__(self, name: str) -> Callable[..., Any]:
        factory: Callable[..., Any] = pkgutil.resolve_name(f"{self._package}.{self._paths[name]}")
        return factory

    def __iter__(self) -> Iterator[str]:
        return iter(self._paths)

    def __len__(self) -> int:
        return len(self._paths)


@hookimpl
def mailfilter_checks() -> Lazy:
    return Lazy(
        "checks",
        {
            "authentication": "authentication:Authentication",
            "clamav": "clamav:ClamAv",
            "client_list": "lists:ClientList",
            "link_list": "lists:LinkList",
        },
    )


@hookimpl
def mailfilter_extractors() -> Lazy:
    return Lazy(
        "extractors",
        {
            "addresses": "addresses:addresses",
            "attachments": "attachments:attachments",
            "chargrams": "chargrams:Chargrams",
            "dates": "dates:dates",
            "emoticons": "emoticons:emoticons",
            "hashtags": "social:hashtags",
            "headergrams": "headergrams:HeaderGrams",
            "headers": "headers:Headers",
            "html": "html:html",
            "mentions": "social:mentions",
            "sentences": "sentences:sentences",
            "times": "times:times",
            "urls": "urls:urls",
            "wordpairs": "wordpairs:WordPairs",
            "words": "words:Words",
        },
    )


@hookimpl
def mailfilter_selectors() -> Lazy:
    return Lazy(
        "selectors",
        {
            "all": "frequency:everything",
            "bns": "rates:bns",
            "chi2": "dependence:chi2",
            "df": "frequency:df",
            "ig": "dependence:ig",
            "odds-ratio": "rates:odds_ratio",
            "rdz": "rates:rdz",
        },
    )


@hookimpl
def mailfilter_classifiers() -> Lazy:
    return Lazy(
        "classifiers",
        {
            "adaboost": "estimators:adaboost",
            "bagging": "estimators:bagging",
            "baseline": "baseline:Baseline",
            "bernoulli-nb": "bernoulli_nb:BernoulliBayes",
            "gaussian-nb": "gaussian_nb:GaussianBayes",
            "graham": "graham:Graham",
            "knn": "knn:Neighbours",
            "logistic": "logistic:Logistic",
            "multinomial-nb": "multinomial_nb:MultinomialBayes",
            "neural": "neural:Neural",
            "ridge": "ridge:Ridge",
            "ripper": "ripper:Ripper",
            "rote": "rote:Rote",
            "rules": "rules:Rules",
            "sklearn": "estimators:sklearn",
            "svm": "svm:Svm",
            "tree-rules": "tree_rules:TreeRules",
        },
    )


@hookimpl
def mailfilter_combiners() -> Lazy:
    return Lazy(
        "combiners",
        {
            "majority": "majority:Majority",
            "mean": "mean:mean",
            "stacking": "stacking:Stacking",
            "weighted": "weighted:Weighted",
        },
    )
