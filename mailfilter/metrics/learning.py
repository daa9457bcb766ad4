"""What the learner counts. The gauges describe the store, so every node of a cluster shows the same."""

from mailfilter.metrics.instruments import Counter, Gauge

_CLASSES = ("ham", "spam")
_FIGURES = ("accuracy", "auc_error", "false_positive_rate", "false_negative_rate")

EXAMPLES = Gauge("examples", "Examples that a training would use.", label=_CLASSES)
SET_ASIDE = Gauge("examples_set_aside", "Examples whose label does not train the common model.", reason=())
DROPPED = Gauge("examples_dropped", "Examples ever dropped by each of the store's limits.", limit=())
UNTRAINED = Gauge("examples_untrained", "Examples labelled since the live model was trained.")
LABELS = Counter(
    "labels", "Labels that this node recorded, not counting repeats.", label=(*_CLASSES, "forget")
)
CORRECTED = Counter(
    "corrected_verdicts",
    "Labels that contradict our verdict: `ham` was a false positive, `spam` a miss.",
    label=_CLASSES,
)
CORRECTIONS = Gauge("corrections", "Entries in the table of corrections.", state=("active", "waiting"))
SKIPPED = Gauge("skipped_files", "Files in this node's watched folders that teach nothing.", reason=())
QUEUED = Gauge("queued_labels", "Submitted labels that wait on this node for the store.")
QUEUED_BY_FORMER_NAME = Gauge("spooled_labels", "The former name of `queued_labels`.")
STORE_UP = Gauge("store_up", "1 if the learner's last use of the store worked.")
LAST_PASS = Gauge("learning_pass_timestamp_seconds", "When the learner last finished a round of its work.")
TRAINED_AT = Gauge("model_trained_timestamp_seconds", "When the live model was trained; 0 with none.")
VALIDATION = Gauge("model_validation_ratio", "The live model's out-of-fold figures.", figure=_FIGURES)
BLOCKED = Gauge(
    "model_blocked",
    "1 while a newer model is held by the guard, refused by this node, or barred by a rollback.",
    reason=("held", "refused", "rolled-back"),
)
RETRAININGS = Counter(
    "retrainings", "Trainings that this node ran.", result=("published", "held", "too-few-examples", "failed")
)
TRAINING_SECONDS = Gauge("last_retraining_duration_seconds", "How long this node's last training took.")
