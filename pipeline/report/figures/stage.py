"""The stage that draws each figure whose table, figure_<stem>, has rows."""

from pipeline.report.figures.groups import draw_binned_error, draw_size_by_diversity
from pipeline.report.figures.reviewers import draw_rss, draw_score_entropy
from pipeline.report.figures.scoreboard import draw_scoreboard
from pipeline.report.figures.style import save_figure
from pipeline.stages.context import StageContext

FIGURES = {
    "score_entropy": draw_score_entropy,
    "rss": draw_rss,
    "binned_error": draw_binned_error,
    "binned_error_small": draw_binned_error,
    "size_by_diversity": draw_size_by_diversity,
    "scoreboard": draw_scoreboard,
}


def draw_figures(context: StageContext) -> None:
    for stem, draw_figure in FIGURES.items():
        data = context.engine.read_table(f"figure_{stem}").to_pandas()
        if len(data):
            save_figure(context.directory / "figures", stem, data, draw_figure)
