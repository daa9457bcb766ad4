"""The `neural` classifier."""

import warnings
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from msgspec import Meta

from mailfilter import Floats, Labels, Matrix
from mailfilter.builtin.classifiers.sampling import newest

VALIDATED_FROM = 100
"""Examples of each class. With fewer, a tenth cannot say when to stop, and the training loss does."""


@dataclass(kw_only=True)
class Neural:
    """A multi-layer perceptron with early stopping. Learns from the newest `max_examples` (20,000)."""

    layers: Annotated[tuple[Annotated[int, Meta(ge=1)], ...], Meta(min_length=1)] = (16,)
    alpha: Annotated[float, Meta(ge=0)] = 1e-4
    max_epochs: Annotated[int, Meta(ge=1)] = 100
    max_examples: Annotated[int, Meta(ge=2)] = 20_000

    def fit(self, matrix: Matrix, labels: Labels) -> Self:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.neural_network import MLPClassifier

        rows = newest(labels, self.max_examples)
        network = MLPClassifier(
            tuple(self.layers),
            alpha=self.alpha,
            learning_rate_init=0.01,
            max_iter=self.max_epochs,
            early_stopping=bool(np.bincount(labels[rows]).min() >= VALIDATED_FROM),
            n_iter_no_change=5,
            random_state=0,
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            network.fit(matrix[rows], labels[rows])
        self.connections, self.biases = network.coefs_, network.intercepts_
        return self

    def decision_function(self, matrix: Matrix) -> Floats:
        """The output before the sigmoid, which would round sure messages to one value."""
        signal = matrix
        for connections, bias in zip(self.connections[:-1], self.biases, strict=False):
            signal = np.maximum(signal @ connections + bias, 0)
        return np.ravel(signal @ self.connections[-1] + self.biases[-1])
