"""The `neural` classifier."""

from dataclasses import dataclass
from typing import Annotated, Any, Self

import numpy as np
from msgspec import Meta

from mailfilter import Floats, Labels, Matrix
from mailfilter.builtin.classifiers.sampling import newest

VALIDATED_FROM = 100
"""Examples of each class. With fewer, a tenth cannot say when to stop, and the training loss does."""
PATIENCE = 4
TOLERANCE = 1e-3


@dataclass(kw_only=True)
class Neural:
    """A multi-layer perceptron with early stopping. Learns from the newest `max_examples` (20,000)."""

    layers: Annotated[tuple[Annotated[int, Meta(ge=1)], ...], Meta(min_length=1)] = (16,)
    alpha: Annotated[float, Meta(ge=0)] = 1e-4
    max_epochs: Annotated[int, Meta(ge=1)] = 100
    max_examples: Annotated[int, Meta(ge=2)] = 20_000

    def fit(self, matrix: Matrix, labels: Labels) -> Self:
        from sklearn.model_selection import train_test_split
        from sklearn.neural_network import MLPClassifier

        learn = check = newest(labels, self.max_examples)
        if np.bincount(labels[learn]).min() >= VALIDATED_FROM:
            learn, check = train_test_split(learn, test_size=0.1, stratify=labels[learn], random_state=0)
        learned, checked = matrix[learn], matrix[check]
        chance = np.random.RandomState(0)
        network = MLPClassifier(self.layers, alpha=self.alpha, learning_rate_init=0.01, random_state=chance)
        # scikit-learn's own early stopping goes by accuracy, which can peak while the network is barely
        # trained. Its output then has another scale than in the fits that it is calibrated on.
        least, stalled = np.inf, 0
        for _ in range(self.max_epochs):
            network.partial_fit(learned, labels[learn], classes=[0, 1])
            layers = [(a.copy(), b.copy()) for a, b in zip(network.coefs_, network.intercepts_, strict=True)]
            loss = np.logaddexp(0, (1 - 2 * labels[check]) * _forward(layers, checked)).mean()
            stalled += 1
            if loss < least - TOLERANCE:
                self.fitted, least, stalled = layers, loss, 0
            if stalled == PATIENCE:
                break
        return self

    def decision_function(self, matrix: Matrix) -> Floats:
        return _forward(self.fitted, matrix)


def _forward(layers: list[tuple[Any, Any]], signal: Matrix) -> Floats:
    """The output before the sigmoid, which would round sure messages to one value."""
    *hidden, (weights, bias) = layers
    for connections, biases in hidden:
        signal = np.maximum(signal @ connections + biases, 0)
    return np.ravel(signal @ weights + bias)
