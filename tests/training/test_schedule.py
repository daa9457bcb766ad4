from mailfilter.config.learning import LearningConfig
from mailfilter.training.schedule import Schedule


def test_training_waits_for_quiet_but_not_beyond_the_timer():
    schedule = Schedule(LearningConfig(retrain_seconds=10))
    assert [schedule.due(f"{now}", now) for now in range(100, 111)] == [False] * 10 + [True]
    schedule.finished(111, 1, failed=False)
    assert [schedule.due("next", now) for now in (112, 113, 114)] == [False, False, True]
    assert not schedule.due(None, 1000)


def test_costly_and_failed_trainings_are_spaced_out():
    schedule = Schedule(LearningConfig())
    schedule.due("same", 0)
    schedule.finished(100, 120, failed=False)
    assert [schedule.due("same", now) for now in (579, 580)] == [False, True]
    for _ in range(3):
        schedule.finished(1000, 1, failed=True)
    assert [schedule.due("same", now) for now in (1007, 1008)] == [False, True]
