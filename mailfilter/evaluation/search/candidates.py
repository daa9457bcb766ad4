"""The 20 candidates: every pairing of five selectors with four classifiers, on words and word pairs."""

from mailfilter.config.ensemble import MemberConfig, Part

SELECTORS = ("ig", "chi2", "df", "odds-ratio", "rdz")
CLASSIFIERS: dict[str, Part] = {
    "bayes": {"name": "multinomial-nb", "k": 0.01},
    "svm": "svm",
    "knn": "knn",
    "neural": "neural",
}


def candidates(keep: float, *, stop_words: bool = False) -> dict[str, MemberConfig]:
    words = {"name": "words", "n": 2} | ({"stop_words": True} if stop_words else {})
    return {
        f"{selector}+{name}": MemberConfig(
            classifier, (words,), selector, keep, weighting="log-tfidf", contrast=0.5
        )
        for selector in SELECTORS
        for name, classifier in CLASSIFIERS.items()
    }
