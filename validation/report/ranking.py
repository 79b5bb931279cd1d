"""The critical difference diagram."""

from matplotlib.figure import Figure

from validation.ranking import Ranking
from validation.report.page import Section
from validation.report.style import INK, MUTED, PALETTE, new_figure, styled


def ranking_figure(ranking: Ranking) -> Figure:
    """Methods hang from an axis of mean rank. A bar joins those that do not differ."""
    ranks, groups = ranking.mean_ranks, ranking.groups()
    methods, left = len(ranks), (len(ranks) + 1) // 2
    first_row = 1 + 0.45 * len(groups)
    figure = new_figure(height_in=1.0 + 0.24 * (first_row + left))
    axes, margin = figure.subplots(), 0.03 * (methods - 1)
    for place, (name, rank) in enumerate(ranks.items()):
        on_left = place < left
        row = first_row + (place if on_left else methods - 1 - place)
        edge = 1 - margin if on_left else methods + margin
        axes.plot([rank, rank, edge], [0, row, row], color=MUTED, linewidth=0.9, clip_on=False)
        label, side = (f"{name}  {rank:.2f} ", "right") if on_left else (f" {rank:.2f}  {name}", "left")
        axes.text(edge, row, label, ha=side, va="center")
    for row, group in enumerate(groups):
        ends = ranks[[group[0], group[-1]]]
        axes.plot(ends, [0.55 + 0.45 * row] * 2, color=PALETTE[0], linewidth=3.5, solid_capstyle="round")
    bottom = first_row + left + 0.2
    reach = min(1 + ranking.critical_difference, methods)
    axes.plot([1, reach], [bottom] * 2, color=INK, marker="|", clip_on=False)
    axes.text(
        1, bottom + 0.35, f"critical difference {ranking.critical_difference:.2f}", va="top", color=MUTED
    )
    axes.set(xlim=(1, methods), ylim=(bottom, 0), yticks=[], xlabel="mean rank (1 is best)")
    axes.set_xticks(range(1, methods + 1, methods // 25 + 1))
    axes.xaxis.set(ticks_position="top", label_position="top")
    axes.spines[["left", "bottom"]].set_visible(False)
    axes.spines["top"].set_visible(True)
    axes.grid(False)
    return figure


def ranking_section(title: str, ranking: Ranking, blocks: str) -> Section:
    """`blocks` says what was ranked over, in the plural."""
    verdict = "they differ" if ranking.p_value < ranking.alpha else "no difference is shown"
    text = (
        f"Ranked by error in each of {ranking.blocks} {blocks}. Friedman's test gives "
        f"χ² = {ranking.statistic:.1f} and p = {ranking.p_value:.2g}, so {verdict}. "
        f"A bar joins those that Nemenyi's test cannot tell apart at the {ranking.alpha:.0%} level."
    )
    with styled():
        return Section(title, text, ranking_figure(ranking))
