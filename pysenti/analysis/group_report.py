"""A comparison of groups as text for the terminal, and as the rows of a table."""

from __future__ import annotations

from itertools import islice
from typing import Any, Iterator

from pysenti.analysis.detections import POLARITIES
from pysenti.analysis.groups import SMALL_GROUP, Comparison, Estimate, Group
from pysenti.detection.scores import EMOTIONS

COLUMNS = [
    *("group", "photos", "copies", "small", "sentiment", "low", "high", "effect_size", "p"),
    *POLARITIES,
    "pairs",
    *EMOTIONS,
]


def as_rows(comparison: Comparison) -> list[dict[str, Any]]:
    """One for each group, and then one for the difference if there is one."""
    rows = [
        {
            "group": group.name,
            "photos": group.photos,
            "copies": group.copies,
            "small": group.small,
            **_estimate_cells(group.sentiment),
            **{name: round(value, 4) for name, value in {**group.polarities, **group.emotions}.items()},
            "pairs": " ".join(pair.label for pair in group.pairs if pair.significant),
        }
        for group in comparison.groups
    ]
    if difference := comparison.difference:
        first, second = comparison.groups[:2]
        rows.append(
            {
                "group": f"{first.name} minus {second.name}",
                "small": first.small or second.small,
                **_estimate_cells(difference.sentiment),
                "effect_size": round(difference.effect_size, 4),
                "p": difference.p,
            }
        )
    return rows


def _estimate_cells(estimate: Estimate | None) -> dict[str, float]:
    values = (estimate.value, estimate.low, estimate.high) if estimate else ()
    return {
        name: round(value, 4)
        for name, value in zip(("sentiment", "low", "high"), values)
        if value is not None
    }


def interval(estimate: Estimate | None) -> str:
    return f"{estimate.low:+.2f} to {estimate.high:+.2f}" if estimate and estimate.low is not None else ""


def finding(comparison: Comparison) -> str:
    """A sentence on the difference, for two groups."""
    if not (difference := comparison.difference):
        return ""
    first, second = (group.name for group in comparison.groups[:2])
    estimate, p = difference.sentiment, "p < 0.001" if difference.p < 0.001 else f"p = {difference.p:.3f}"
    figures = (
        f"{estimate.value:+.2f} (95% interval {interval(estimate)}; "
        f"effect size, as Hedges' g, {difference.effect_size:.2f}; {p})"
    )
    if estimate.low is not None and estimate.low > 0:
        return f"{first} is more positive than {second}: the difference is {figures}."
    return f"{first} and {second} do not clearly differ: the difference is {figures}."


def remarks(comparison: Comparison) -> Iterator[str]:
    groups = comparison.groups
    if any(group.small for group in groups):
        yield f"A small group has fewer than {SMALL_GROUP} photos, so its figures are rough."
    if any(not pair.significant for group in groups for pair in group.pairs):
        yield "A pair marked ? could stand out by chance."
    if copies := sum(group.copies for group in groups):
        yield f"Copies of a photo count once in a group; left out: {copies:,}."
    if comparison.shared:
        yield f"Photos that are in more than one group, and count in each: {comparison.shared:,}."


def as_text(comparison: Comparison) -> str:
    header = [comparison.column, "photos", "sentiment", "95% interval", *POLARITIES]
    rows = [header, *map(_table_row, comparison.groups)]
    widths = [max(map(len, column)) for column in zip(*rows)]
    table = (
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip() for row in rows
    )
    parts = [
        "\n".join(table),
        finding(comparison),
        *map(_details, comparison.groups),
        "\n".join(remarks(comparison)),
    ]
    return "\n\n".join(filter(None, parts))


def _table_row(group: Group) -> list[str]:
    return [
        group.name + " (small)" * group.small,
        f"{group.photos:,}",
        f"{group.sentiment.value:+.2f}" if group.sentiment else "",
        interval(group.sentiment),
        *(f"{group.polarities[name]:.0%}" if group.polarities else "" for name in POLARITIES),
    ]


def _details(group: Group) -> str:
    emotions = ", ".join(f"{name} {mean:.2f}" for name, mean in islice(group.emotions.items(), 3))
    pairs = (
        f"\n  {pair.label}{'?' * (not pair.significant)} "
        f"in {pair.share:.0%}, against {pair.others_share:.0%} elsewhere"
        for pair in group.pairs
    )
    return f"{group.name}: {emotions}".rstrip() + "".join(pairs) if emotions or group.pairs else ""
