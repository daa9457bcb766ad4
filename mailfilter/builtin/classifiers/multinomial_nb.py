"""Multinomial naive Bayes."""

from typing import Self

from mailfilter import Floats, Labels, Matrix


class MultinomialBayes:
    """Naive Bayes on feature counts, with add-k smoothing."""

    def __init__(self, *, k: float = 1.0) -> None:
        if not k > 0:
            raise ValueError("k must be above 0")
        self.k = k

    def fit(self, matrix: Matrix, labels: Labels) -> Self:
        from sklearn.naive_bayes import MultinomialNB

        self.estimator_ = MultinomialNB(alpha=self.k).fit(matrix, labels)
        return self

    def predict_proba(self, matrix: Matrix) -> Floats:
        probabilities: Floats = self.estimator_.predict_proba(matrix)
        return probabilities

    def linear_form(self) -> tuple[Floats, float]:
        (ham, spam), priors = self.estimator_.feature_log_prob_, self.estimator_.class_log_prior_
        return spam - ham, float(priors[1] - priors[0])
