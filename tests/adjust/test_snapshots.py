from mailfilter.adjust.snapshots import Snapshots
from mailfilter.disk import replacing
from mailfilter.mail.message import Message
from mailfilter.scoring.published import corrections_file, model_file
from tests.support.mail import spam
from tests.support.site import Site, pitch


def test_new_files_are_taken_up_and_bad_ones_are_not(tmp_path, registry):
    site = Site(tmp_path)
    live = Snapshots(site.config, registry)
    assert live.scan(Message(spam(1))).reason == "no-model"
    version = site.teach(20)
    site.run("learn", "--spam", "-", stdin=pitch())
    live.refresh()
    for path in (model_file(site.state), corrections_file(site.state)):
        with replacing(path) as file:
            file.write(b"rubbish" * 10)
    live.refresh()
    result = live.scan(Message(pitch("Bob")))
    assert (result.model, result.verdict()) == (version, "spam")
    assert not result.may_reject(0.5)
    assert site.verdict(pitch("Bob")) == "spam", "the files are restored from the store"
