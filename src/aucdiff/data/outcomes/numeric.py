"""A number as the label, and its predictions as the scores."""

from dataclasses import dataclass, field

from aucdiff.array_types import Floats
from aucdiff.data.options import Rules
from aucdiff.data.outcomes.outcome import Outcome, Parsed, Words, finite, one_stratum
from aucdiff.data.rows import Rows
from aucdiff.data.wording import option, shown


@dataclass(frozen=True, eq=False)
class Numeric(Outcome):
    kind = "numeric"
    usual_metrics = ("rmse", "mae")
    has_classes = False
    unfit_options = ("positive", "negative")

    words = Words(label="observed value", score="prediction")
    needed, given = "a number as the label", "the label is a number"
    how_to_ask = f"set {option('outcome', 'numeric')}"

    observed: Floats = field(kw_only=True)

    @classmethod
    def parse(cls, rows: Rows, rules: Rules) -> Parsed:
        observed = finite(rows.numbers["label"], "The label", rows).values
        columns = {
            name: [finite(model, f"The prediction of {shown(name)}", rows)]
            for name, model in rows.models.items()
        }
        return Parsed(cls(rows.label_name, observed=observed), one_stratum(len(rows)), columns)
