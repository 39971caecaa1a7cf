"""The results of an analysis, with data frames and a display for notebooks."""

from dataclasses import asdict, dataclass, fields
from typing import Self, cast

import pandas as pd
from pydantic import BaseModel

from pipeline.panels.evaluation.results import Evaluation
from pipeline.panels.models import BalanceRow, Panel
from pipeline.report.rendering import render_template
from pipeline.views.group import GroupView
from pipeline.views.item import ItemView
from pipeline.views.panel_messages import describe_evaluation, summarize_panel
from pipeline.views.reviewer import ReviewerView


@dataclass(frozen=True, repr=False)
class PanelResult(Panel):
    """`members` lists the ids."""

    @classmethod
    def from_panel(cls, panel: Panel) -> Self:
        return cls(**{field.name: getattr(panel, field.name) for field in fields(panel)})

    def to_frame(self) -> pd.DataFrame:
        """Return a row per member."""
        return pd.DataFrame(map(asdict, self.seats))

    @property
    def balance_table(self) -> pd.DataFrame:
        return pd.DataFrame(map(asdict, self.balance), columns=[field.name for field in fields(BalanceRow)])

    def __repr__(self) -> str:
        return f"PanelResult({self.members}: {' '.join([*summarize_panel(self), *self.notes])})"

    def _repr_html_(self) -> str:
        return render_template("notebook/panel.html", panel=self)


@dataclass(frozen=True, repr=False)
class EvaluationResult(Evaluation):
    def to_frame(self) -> pd.DataFrame:
        """Return a row per method and measure, with its 95% interval."""
        return pd.DataFrame(
            {"method": method, "measure": measure, **estimate}
            for method, score in self.scores.items()
            for measure, estimate in asdict(score).items()
            if estimate
        )

    def __repr__(self) -> str:
        return f"EvaluationResult({describe_evaluation(self)})"

    def _repr_html_(self) -> str:
        return render_template("notebook/evaluation.html", evaluation=self)


class _Explanation(BaseModel):
    @classmethod
    def from_view(cls, view: BaseModel) -> Self:
        return cast(Self, cls.model_construct(**dict(view)))

    def _repr_html_(self) -> str:
        return render_template("notebook/explanation.html", explanation=self.model_dump(mode="json"))


class ReviewerExplanation(ReviewerView, _Explanation):
    """The fields of `crowdcred explain reviewer --json`."""


class ItemExplanation(ItemView, _Explanation):
    """The fields of `crowdcred explain item --json`."""


class GroupExplanation(GroupView, _Explanation):
    """The fields of `crowdcred explain group --json`."""
