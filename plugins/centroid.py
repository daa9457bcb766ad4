"""A classifier: linear, so it is stored and scored as a plain array."""

import numpy as np

from mailfilter import Floats, Labels, Matrix, hookimpl


class Centroid:
    """Picks the class whose average message is nearer."""

    def fit(self, matrix: Matrix, labels: Labels) -> "Centroid":
        ham, spam = (np.ravel(matrix[labels == label].mean(axis=0)) for label in (0, 1))
        self.weights = spam - ham
        self.intercept = float(ham @ ham - spam @ spam) / 2
        return self

    def decision_function(self, matrix: Matrix) -> Floats:
        return matrix @ self.weights + self.intercept

    def linear_form(self) -> tuple[Floats, float]:
        return self.weights, self.intercept


@hookimpl
def mailfilter_classifiers():
    return {"centroid": Centroid}
