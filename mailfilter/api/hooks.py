"""The hooks that a plugin can implement.

Each returns `{name: factory}`. Config picks a part by its name, and the factory is called with the part's
options as keyword arguments. The first line of a factory's docstring is shown by `mailfilter plugins`.
"""

from collections.abc import Callable, Mapping

import pluggy

from mailfilter.api.roles import Check, Classifier, Combiner, Extractor, MessageClassifier, Selector

hookimpl = pluggy.HookimplMarker("mailfilter")
hookspec = pluggy.HookspecMarker("mailfilter")


@hookspec
def mailfilter_checks() -> Mapping[str, Callable[..., Check]]:
    """Offer parts that turn a message and its envelope into facts."""
    raise NotImplementedError


@hookspec
def mailfilter_extractors() -> Mapping[str, Callable[..., Extractor]]:
    """Offer parts that turn a message into features."""
    raise NotImplementedError


@hookspec
def mailfilter_selectors() -> Mapping[str, Callable[..., Selector]]:
    """Offer parts that score features on the training examples."""
    raise NotImplementedError


@hookspec
def mailfilter_classifiers() -> Mapping[str, Callable[..., Classifier | MessageClassifier]]:
    """Offer parts that learn to tell spam from ham."""
    raise NotImplementedError


@hookspec
def mailfilter_combiners() -> Mapping[str, Callable[..., Combiner]]:
    """Offer parts that turn the members' probabilities into one score."""
    raise NotImplementedError
