"""Showing the overview to Prometheus."""

from mailfilter.mailboxes import Reason
from mailfilter.metrics import learning as metrics
from mailfilter.store.examples import Standing
from mailfilter.store.models import TrainingOutcome
from mailfilter.training.overview import Overview


def show(view: Overview) -> None:
    for label, number in view.examples.items():
        metrics.EXAMPLES.labels(label).set(number)
    for state, number in view.corrections.items():
        metrics.CORRECTIONS.labels(state).set(number)
    for reason in Reason:
        metrics.SKIPPED.labels(reason.value).set(view.skipped[reason].files if reason in view.skipped else 0)
    for standing in set(Standing) - {Standing.CONFIRMED}:
        metrics.SET_ASIDE.labels(standing.value).set(view.set_aside.get(standing, 0))
    for limit, number in view.dropped.items():
        metrics.DROPPED.labels(limit).set(number)
    metrics.UNTRAINED.labels().set(view.untrained)
    if view.facts:
        metrics.TRAINED_AT.labels().set(view.facts.trained_at)
        for figure in metrics.VALIDATION.label_values["figure"]:
            metrics.VALIDATION.labels(figure).set(view.facts.validation[figure])
    held = view.last_training is not None and view.last_training.outcome == TrainingOutcome.HELD
    for why, blocked in {"held": held, "refused": view.refusal, "rolled-back": view.rolled_back}.items():
        metrics.BLOCKED.labels(why).set(bool(blocked))
