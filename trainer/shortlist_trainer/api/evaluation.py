"""An evaluation as a pandas frame that brings its plots to a notebook."""

from typing import Self

import pandas as pd

from shortlist_trainer.evaluation.evaluator import Evaluation
from shortlist_trainer.evaluation.frame import to_frame
from shortlist_trainer.evaluation.report import render_fragment


class EvaluationFrame(pd.DataFrame):
    """Shows as the report in a notebook. What is made from it, such as a selection of rows, is a plain frame."""

    _metadata = ["_report"]  # noqa: RUF012 - pandas' way to declare an attribute that is not a column
    _report: str

    @classmethod
    def from_evaluation(cls, evaluation: Evaluation) -> Self:
        plain = to_frame(evaluation.summary)
        frame = cls(plain)
        frame.attrs, frame._report = plain.attrs, render_fragment(evaluation)
        return frame

    def _repr_html_(self) -> str:
        return self._report + self.to_html(max_rows=pd.get_option("display.min_rows"), show_dimensions=True, border=0)
