"""Findings as tables of text, which the terminal and the report both show."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from mailfilter.evaluation.figures import Estimate, Figures
from mailfilter.evaluation.summary import Summary

GROUPS = {
    "Accuracy": {"accuracy": "accuracy", "error": "error", "false_positive_rate": "ham junked"},
    "Finding spam": {"precision": "precision", "recall": "recall", "f1": "F1", "matthews": "Matthews"},
    "Ranking": {
        "auc_error": "1-AUC",
        "missed_at_0.1%_fp": "missed at 0.1 % FP",
        "missed_at_1%_fp": "missed at 1 % FP",
    },
}
KEY = (
    "Members and the vote, with its adjustments, are cut at 0.5; the verdict is what the daemon would tag. "
    "Figures are in %, with 95 % confidence intervals."
)


@dataclass(frozen=True)
class TextTable:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""
    text_columns: int = 1
    """How many columns, from the left, hold words rather than figures."""


def answer(summary: Summary) -> list[str]:
    """What a postmaster came to find out, in a few sentences."""
    lines = [f"Of your mail, mailfilter {_outcome(summary.verdict, 'would catch', 'would junk')}."]
    if present := summary.present_filter:
        theirs = f"Your present filter, {present.name}, {_outcome(present.theirs, 'caught', 'junked')}."
        if present.ours.contingency != summary.verdict.contingency:
            theirs += (
                f" Of those same messages, mailfilter {_outcome(present.ours, 'would catch', 'would junk')}."
            )
        lines.append(theirs)
    if any(summary.unsure.values()):
        ham, spam = summary.unsure["ham"], summary.unsure["spam"]
        lines.append(f"Among the mail that it would deliver, it is unsure of {ham:,} good and {spam:,} spam.")
    words = f"{summary.protocol}: {summary.ham:,} ham and {summary.spam:,} spam judged."
    if summary.unscanned:
        words += f" {summary.unscanned:,} got no score, and count as delivered."
    return [
        *lines,
        words + "".join(f" {part} failed on {count:,}." for part, count in summary.failures.items()),
    ]


def _outcome(figures: Figures, catches: str, junks: str) -> str:
    shares = figures.contingency.shares()
    classes = (catches, shares["recall"], "spam"), (junks, shares["false_positive_rate"], "good messages")
    return " and ".join(
        f"{verb} {count:,} of {total:,} {what} ({percent(count / total)} %)"
        for verb, (count, total), what in classes
        if total
    )


def summary_tables(summary: Summary) -> list[TextTable]:
    """The junked mail comes first, since a wrong label shows there, and the statistics last."""
    rows = [
        [each.path, each.sender[:60], each.subject[:80], f"{each.score or 0:.4f}"] for each in summary.junked
    ]
    title = f"Good mail that would have been junked: {len(rows)}"
    tables = [TextTable(title, ["path", "from", "subject", "score"], rows, text_columns=3)]
    if present := summary.present_filter:
        both = {present.name: present.theirs, "mailfilter": present.ours}
        columns = {"false_positive_rate": "ham junked", "recall": "spam caught", "auc_error": "1-AUC"}
        tables.append(contingency(f"Beside your present filter, {present.name}", both, present.caveat))
        tables.append(estimates("The same as rates", both, columns))
    judges = {f"member {name}": figures for name, figures in summary.members.items()}
    judges |= {"vote": summary.vote, "verdict": summary.verdict, "baseline": summary.baseline}
    tables.append(contingency("Contingency table", judges, KEY))
    groups = [estimates(title, judges, columns) for title, columns in GROUPS.items()]
    tables += [table for table in groups if table.rows]
    return [*tables, overlap_table("Members' errors in common", list(summary.members), summary.error_overlap)]


def contingency(title: str, judges: Mapping[str, Figures], note: str) -> TextTable:
    counts = {name: figures.contingency for name, figures in judges.items()}
    rows = [[name, *(f"{n:,}" for n in (own.tn, own.fp, own.fn, own.tp))] for name, own in counts.items()]
    return TextTable(title, ["", "ham passed", "ham junked", "spam missed", "spam caught"], rows, note)


def estimates(title: str, judges: Mapping[str, Figures], columns: Mapping[str, str]) -> TextTable:
    rows = [
        [name, *(interval(figures.estimates.get(key), 3 if key == "auc_error" else 2) for key in columns)]
        for name, figures in judges.items()
        if columns.keys() & figures.estimates.keys()
    ]
    return TextTable(title, ["", *columns.values()], rows)


def overlap_table(title: str, names: Sequence[str], shares: Sequence[Sequence[float]]) -> TextTable:
    """Many columns go by number, to fit a terminal."""
    numbers = [str(number) for number in range(1, len(names) + 1)]
    numbered = len(names) > 6
    sides = (
        [f"{number:>2} {name}" for number, name in zip(numbers, names, strict=True)] if numbered else names
    )
    rows = [[side, *(f"{100 * each:.0f}" for each in row)] for side, row in zip(sides, shares, strict=True)]
    note = "What both have, in % of what either has."
    return TextTable(title, ["", *(numbers if numbered else names)], rows, note)


def percent(share: float) -> str:
    return f"{100 * share:.2f}"


def interval(estimate: Estimate | None, places: int = 2) -> str:
    if estimate is None:
        return "-"
    value, low, high = (f"{100 * each:.{places}f}" for each in (estimate.value, estimate.low, estimate.high))
    return f"{value} ({low}, {high})"
