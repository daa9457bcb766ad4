"""The `sklearn`, `adaboost` and `bagging` classifiers, which take an estimator by its dotted name."""

import pkgutil
from typing import Annotated, Any

from msgspec import Meta

from mailfilter import Classifier, Matrix

TREE = "sklearn.tree.DecisionTreeClassifier"
MOST_DENSE_CELLS = 200_000_000
Share = Annotated[float, Meta(gt=0, le=1)]


def sklearn(*, estimator: str, **options: Any) -> Classifier:
    """Any scikit-learn classifier by dotted name. Other options go to it. Its cost is not bounded."""
    built = _build(estimator, options)
    return _fed(built, built)


def adaboost(
    *, estimator: str = TREE, options: dict[str, Any] | None = None, rounds: Annotated[int, Meta(ge=1)] = 50
) -> Classifier:
    """AdaBoost over any estimator that takes sample weights; by default stumps. Its cost is not bounded."""
    from sklearn.ensemble import AdaBoostClassifier
    from sklearn.utils.validation import has_fit_parameter

    base = _build(estimator, ({"max_depth": 1} if estimator == TREE else {}) | (options or {}))
    if not has_fit_parameter(base, "sample_weight"):
        raise ValueError(f"{estimator} takes no sample weights, so it cannot be boosted")
    return _fed(AdaBoostClassifier(base, n_estimators=rounds, random_state=0), base)


def bagging(
    *,
    estimator: str = TREE,
    options: dict[str, Any] | None = None,
    bags: Annotated[int, Meta(ge=1)] = 10,
    example_share: Share = 1.0,
    feature_share: Share = 1.0,
) -> Classifier:
    """Bagging of any estimator over random examples and features. Its cost is not bounded."""
    from sklearn.ensemble import BaggingClassifier

    base = _build(estimator, options or {})
    shares = {"max_samples": float(example_share), "max_features": float(feature_share)}
    return _fed(BaggingClassifier(base, n_estimators=bags, random_state=0, **shares), base)


def _build(name: str, options: dict[str, Any]) -> Any:
    from sklearn.base import ClassifierMixin

    try:
        kind = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise ValueError(f"no estimator named {name}: {error}") from error
    if not (isinstance(kind, type) and issubclass(kind, ClassifierMixin)):
        raise ValueError(f"{name} is not a scikit-learn classifier")
    estimator: Any = kind(**options)
    if estimator.get_params().get("random_state", 0) is None:
        estimator.set_params(random_state=0)
    # scikit-learn would find a bad value only at the first training.
    if hasattr(estimator, "_parameter_constraints"):
        estimator._validate_params()
    return estimator


def _fed(classifier: Any, base: Any) -> Classifier:
    """Put a step in front that makes the matrix dense, if the base estimator takes no other."""
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import FunctionTransformer
    from sklearn.utils import get_tags

    if not get_tags(base).input_tags.sparse:
        classifier = make_pipeline(FunctionTransformer(dense), classifier)
    fed: Classifier = classifier
    return fed


def dense(matrix: Matrix) -> Any:
    if matrix.shape[0] * matrix.shape[1] > MOST_DENSE_CELLS:
        raise ValueError(f"this estimator needs dense input, and {matrix.shape} is too large; lower `keep`")
    return matrix.toarray()
