import pytest

from mailfilter import Message
from mailfilter.api.errors import ModelError
from mailfilter.scoring import storage
from tests.support.mail import spam


def test_a_loaded_model_scores_as_the_trained_one(model, registry, tmp_path):
    (tmp_path / "model").write_bytes(storage.dumps(model))
    loaded = storage.load(tmp_path / "model", registry)
    assert loaded.score(Message(spam(999))) == model.score(Message(spam(999)))
    assert (loaded.config, loaded.validation, loaded.digest) == (model.config, model.validation, model.digest)


@pytest.mark.parametrize(
    ("damage", "named"),
    [
        (lambda data: b"", "empty"),
        (lambda data: data[:-100], "corrupt"),
        (lambda data: data[:-1] + bytes([data[-1] ^ 1]), "corrupt"),
        (lambda data: b"\x80\x04" + data, "not a model"),
        (lambda data: data[:16] + b"\x09" + data[17:], "later release"),
    ],
)
def test_a_damaged_file_is_refused(model, registry, tmp_path, damage, named):
    (tmp_path / "model").write_bytes(damage(storage.dumps(model)))
    with pytest.raises(ModelError, match=named):
        storage.load(tmp_path / "model", registry)
