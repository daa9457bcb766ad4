"""What the classifiers that wrap one of scikit-learn's linear models have in common."""

from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from mailfilter import Floats, Matrix

Positive = Annotated[float, Meta(gt=0)]


class FittedHyperplane:
    estimator_: Any

    def decision_function(self, matrix: Matrix) -> Floats:
        margins: Floats = self.estimator_.decision_function(matrix)
        return margins

    def linear_form(self) -> tuple[Floats, float] | None:
        return np.ravel(self.estimator_.coef_), float(np.ravel(self.estimator_.intercept_)[0])
