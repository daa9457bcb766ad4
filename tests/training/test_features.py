import numpy as np

from mailfilter.training.features import FeatureMatrix, picked


def ids(*numbers):
    return np.array(numbers, np.uint32)


def found(*rows):
    return [(ids(*row), np.array(list(row.values()), int)) for row in rows]


MATRIX = FeatureMatrix.of(
    {"a": found({0: 1, 7: 2}, {7: 3}), "silent": found({}, {}), "b": found({}, {7: 4, 9: 5})}, 2
)


def test_each_extractor_has_columns_of_its_own_for_the_same_id():
    assert MATRIX.values.toarray().tolist() == [[1, 2, 0, 0], [0, 3, 4, 5]]
    kept = picked(MATRIX.ids, np.array([1, 3]))
    assert {label: own.tolist() for label, own in kept.items()} == {"a": [7], "silent": [], "b": [9]}


def test_columns_come_in_the_order_asked_for_and_an_unknown_id_is_zero():
    part = MATRIX.only({"b": ids(8, 9, 10), "silent": ids(7), "a": ids(0, 7)}).values
    assert part.toarray().tolist() == [[0, 0, 0, 0, 1, 2], [0, 5, 0, 0, 0, 3]]
    assert part.has_canonical_format
