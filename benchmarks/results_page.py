"""Updates docs/benchmarks.md: each table replaces its section, and the chart is drawn from the page."""

import re
from pathlib import Path

from benchmarks.measurement import Table

PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"
CHART_TABLE_TITLE = "Unseen replies (160)"


def _compile_section_pattern(title: str) -> re.Pattern[str]:
    return re.compile(rf"^## {re.escape(title)}\n.*?\|\n(?!\|)", re.M | re.S)


def write_table(table: Table) -> None:
    text, match_count = _compile_section_pattern(table.title).subn(
        lambda _: str(table), PAGE.read_text("utf-8")
    )
    PAGE.write_text(text if match_count else f"{text}\n{table}", "utf-8")


def write_environment(description: str) -> None:
    text = re.sub(
        r"(?m)^Measured with .*", lambda _: f"Measured with {description}.", PAGE.read_text("utf-8")
    )
    PAGE.write_text(text, "utf-8")


def draw_chart() -> None:
    from matplotlib.figure import Figure

    lines = _compile_section_pattern(CHART_TABLE_TITLE).findall(PAGE.read_text("utf-8"))[0].splitlines()
    header, _, *rows = (line.strip("| ").split(" | ") for line in lines if line.startswith("|"))
    names = [row[0] for row in rows]
    figure = Figure(figsize=(10, 4), layout="constrained")
    outcomes, truncations = figure.subplots(1, 2, sharey=True, width_ratios=(2, 1))
    left = [0] * len(rows)
    for column, colour in enumerate(("#4c9be8", "#d0d0d0", "#e8704c"), 1):
        counts = [int(row[column].split()[0]) for row in rows]
        bars = outcomes.barh(names, counts, left=left, color=colour, label=header[column])
        outcomes.bar_label(bars, [count or "" for count in counts], label_type="center", fontsize=8)
        left = [*map(sum, zip(left, counts, strict=True))]
    percentages = [float(row[4].split("%")[0]) for row in rows]
    truncations.bar_label(
        truncations.barh(names, percentages, color="#e8704c"), fmt="%g%%", padding=3, fontsize=8
    )
    outcomes.invert_yaxis()
    for axes, title in (outcomes, CHART_TABLE_TITLE), (truncations, header[4]):
        axes.set(title=title, xticks=[], frame_on=False)
        axes.tick_params(left=False)
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    figure.savefig(PAGE.with_suffix(".png"), dpi=100)
