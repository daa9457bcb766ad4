"""The evaluation as one self-contained HTML page."""

from collections.abc import Mapping, Sequence
from html import escape

from mailfilter.evaluation import charts
from mailfilter.evaluation.summary import Scores, Summary
from mailfilter.evaluation.tables import TextTable, answer, summary_tables

HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>mailfilter evaluation</title>
<style>
body { font: 15px/1.5 system-ui, sans-serif; color: #1c1e21; background: #fff; max-width: 64rem;
       margin: 2rem auto; padding: 0 1rem }
h2, figcaption { font-size: 1.05rem; font-weight: 600; margin: 1.8rem 0 .4rem }
h1 + p { font-size: 1.25rem; font-weight: 600 }
section { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .25rem .8rem; border-bottom: 1px solid #ddd; text-align: right; white-space: nowrap }
th { color: #555; font-weight: 500 }
.words { text-align: left; white-space: normal; overflow-wrap: anywhere; min-width: 7rem }
.note { color: #555; font-size: .9rem }
.charts { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(24rem, 100%), 1fr)); gap: 0 2rem }
figure { margin: 0 }
svg { width: 100%; height: auto }
</style>
<h1>mailfilter evaluation</h1>
"""


def page(summary: Summary, scores: Scores, curve: Mapping[int, Mapping[str, float]]) -> str:
    drawn = {"ROC curves": charts.roc(scores)} if summary.ham and summary.spam else {}
    drawn["Learning curve"] = charts.learning(curve)
    drawn["Scores of the vote"] = charts.histogram(scores.labels, scores.vote)
    for name, votes in scores.members.items():
        drawn[f"Scores of member {name}"] = charts.histogram(scores.labels, votes)
    figures = [
        f"<figure><figcaption>{escape(title)}</figcaption>{svg}</figure>" for title, svg in drawn.items()
    ]
    opening = [f"<p>{escape(line)}</p>" for line in answer(summary)]
    tables = map(_table, summary_tables(summary))
    return "\n".join([HEAD, *opening, *tables, '<div class="charts">', *figures, "</div>", "</html>\n"])


def _table(table: TextTable) -> str:
    def row(tag: str, cells: Sequence[str]) -> str:
        kinds = ["words" if place < table.text_columns else "figure" for place in range(len(cells))]
        return "".join(
            f'<{tag} class="{kind}">{escape(cell)}</{tag}>' for kind, cell in zip(kinds, cells, strict=True)
        )

    rows = [row("th", table.header), *(row("td", cells) for cells in table.rows)] if table.rows else []
    body = "".join(f"<tr>{each}</tr>\n" for each in rows)
    note = f'<p class="note">{escape(table.note)}</p>' if table.note else ""
    return f"<section><h2>{escape(table.title)}</h2><table>\n{body}</table>{note}</section>"
