"""An outcome that aucdiff lacks, counts with an exposure, and a metric for it."""

import math
from dataclasses import dataclass, field

import numpy as np
from scipy.special import xlogy

from aucdiff.data.outcomes.outcome import Outcome, Parsed, Words, finite, one_stratum
from aucdiff.data.wording import option
from aucdiff.errors import InputError
from aucdiff.metrics.from_means import MeanMetric, Term
from aucdiff.metrics.registry import REGISTERED


@dataclass(frozen=True, eq=False)
class Count(Outcome):
    kind = "count"
    usual_metrics = ("poisson_deviance",)
    has_classes = False
    own_options = ("exposure",)
    implied_by = "exposure"

    words = Words(label="count", score="rate")
    needed, given = "counts", "the label is a count"
    how_to_ask = f"give {option('exposure')}"
    purpose = "counts."

    counts: np.ndarray = field(kw_only=True)
    exposure: np.ndarray = field(kw_only=True)

    @classmethod
    def parse(cls, rows, rules):
        counts = finite(rows.numbers["label"], "The count", rows).values
        exposure = finite(rows.numbers["exposure"], "The exposure", rows).values
        rates = {name: [finite(own, "The rate", rows)] for name, own in rows.models.items()}
        outcome = cls(rows.label_name, counts=counts, exposure=exposure)
        return Parsed(outcome, one_stratum(len(rows)), rates)

    def check(self, strata, weights):
        if (self.counts < 0).any():
            raise InputError("A count is negative.")

    @property
    def columns(self):
        return {"counts": self.counts, "exposure": self.exposure}

    def methods_sentence(self):
        return "Rates were multiplied by the exposure."


class Deviance(Term):
    def of_rows(self, rows, column, span):
        counts = rows.outcome_columns["counts"][span]
        expected = rows.outcome_columns["exposure"][span] * rows.scores(column, span)
        return 2 * (xlogy(counts, counts / expected) - counts + expected)


REGISTERED.append(
    MeanMetric(
        name="poisson_deviance",
        title="Poisson deviance",
        sentence="the mean Poisson deviance",
        range=(0.0, math.inf),
        best="low",
        needs="scores",
        outcomes=("count",),
        strata="any",
        term=Deviance(),
    )
)
