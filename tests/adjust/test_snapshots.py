from mailfilter.adjust.snapshots import Snapshots
from mailfilter.disk import replacing
from mailfilter.pipeline.parts import Parts
from mailfilter.pipeline.stages import Pipeline
from mailfilter.scoring.published import corrections_file, model_file
from tests.support.mail import spam
from tests.support.site import Site, pitch


def test_new_files_are_taken_up_and_bad_ones_are_not(tmp_path, registry):
    site = Site(tmp_path)
    live = Snapshots(site.config, registry)
    judge = Pipeline(Parts(live)).judge_stored
    assert judge(spam(1)).reason == "no-model"
    version = site.teach(20)
    site.run("learn", "--spam", "-", stdin=pitch())
    live.refresh()
    for path in (model_file(site.state), corrections_file(site.state)):
        with replacing(path) as file:
            file.write(b"rubbish" * 10)
    live.refresh()
    decision = judge(pitch("Bob"))
    assert (decision.result.model, decision.verdict, decision.reason) == (version, "spam", "correction")
    assert site.verdict(pitch("Bob")) == "spam", "the files are restored from the store"
