"""A new outcome is one file, and a new role of a column one entry.

The table of roles is read on import, so both are added in a process of their own.
"""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm, ttest_rel
from sklearn.metrics import mean_poisson_deviance

SCRIPT = r"""
import json, pathlib, sys, types
import aucdiff.data

entries = '''
    exposure: Annotated[object, Option("Time at risk.", column="numbers")]
    ward: Annotated[object, Option("The ward.", column="groups", noun="ward")]
    age: Annotated[object, Option("The age.", column="numbers")]
    weights: Annotated'''
source = pathlib.Path(aucdiff.data.__file__).with_name("roles.py").read_text(encoding="utf-8")
roles = sys.modules["aucdiff.data.roles"] = types.ModuleType("aucdiff.data.roles")
exec(source.replace("\n    weights: Annotated", entries), vars(roles))

import counts
import pandas as pd
from click.testing import CliRunner
from aucdiff import InputError, Predictions, compare, read, score
from aucdiff.cli import main

def refusal(call):
    try:
        call()
    except InputError as error:
        return str(error)

path = sys.argv[1]
frame = pd.read_csv(path)
y, rates, years = frame["visits"], frame[["old", "new"]], frame["years"]
columns = dict(label="visits", scores=["old", "new"], exposure="years")
result = compare(read(path, **columns, ward="site", age="age"), method="classic")
by_site = compare(Predictions.from_frame(frame, **columns, dataset="site"))
gappy = years.where(frame.index != 3)
described = dict(ward=frame["site"], age=frame["age"])
dropped = Predictions(y, rates, exposure=gappy, **described, missing="drop")
command = ["compare", path, "--label", "visits", "--exposure", "years", "--ward", "site"]
found = {
    "values": result.estimates["value"].tolist(),
    "p": result.differences["p_value"].item(),
    "by_site": by_site.estimates["value"].tolist(),
    "one_number": score(y, frame["old"], "poisson_deviance", exposure=years),
    "dropped": compare(dropped).estimates["value"].tolist(),
    "repr": repr(dropped),
    "taken": [dropped.take([3]).ward.names.tolist(), dropped.take([3]).age.tolist()],
    "html": result.to_html(),
    "command": CliRunner().invoke(main, [*command, "--age", "age"]).output,
    "help": CliRunner().invoke(main, ["compare", "--help"]).output,
    "refusals": [
        refusal(lambda: Predictions(-y, rates, exposure=years)),
        refusal(lambda: Predictions(y, rates, exposure=gappy)),
        refusal(lambda: Predictions(y, rates, exposure=years, logits=True)),
        refusal(lambda: Predictions(y, rates, exposure=years, outcome="numeric")),
        refusal(lambda: compare(dropped, metrics="roc_auc")),
        refusal(lambda: compare(y > 0, rates, metrics="poisson_deviance")),
    ],
}
print(json.dumps(found))
"""


@pytest.fixture(scope="module")
def frame():
    random = np.random.default_rng(0)
    rate, years = random.gamma(2, size=300), random.uniform(0.5, 3, 300)
    return pd.DataFrame(
        {
            "visits": random.poisson(rate * years),
            "years": years,
            "old": rate * random.lognormal(0, 0.5, 300),
            "new": rate * random.lognormal(0, 0.2, 300),
            "site": random.choice(["north", "south"], 300),
            "age": random.integers(20, 90, 300),
        }
    )


@pytest.fixture(scope="module")
def found(frame, tmp_path_factory):
    path = tmp_path_factory.mktemp("counts") / "visits.csv"
    frame.to_csv(path, index=False)
    command = [sys.executable, "-c", SCRIPT, path]
    return json.loads(subprocess.check_output(command, cwd=Path(__file__).parent))


def deviance(rows, model):
    return mean_poisson_deviance(rows["visits"], rows[model] * rows["years"])


def test_a_new_outcome_is_scored_under_the_designs(frame, found):
    models = ["old", "new"]
    assert found["values"] == pytest.approx([deviance(frame, model) for model in models])
    assert found["one_number"] == pytest.approx(deviance(frame, "old"))
    assert found["dropped"] == pytest.approx([deviance(frame.drop(3), model) for model in models])
    by_site = [deviance(rows, model) for model in models for _, rows in frame.groupby("site")]
    assert found["by_site"] == pytest.approx(by_site)


def test_a_new_outcome_gets_the_paired_test(frame, found):
    counts = frame["visits"]
    expected = frame[["old", "new"]].mul(frame["years"], axis=0)
    # The part of a row's deviance that is the same for both models drops out of the gap.
    losses = expected - np.log(expected).mul(counts, axis=0)
    statistic = ttest_rel(losses["old"], losses["new"]).statistic
    assert found["p"] == pytest.approx(2 * norm.sf(abs(statistic)), rel=1e-6)


def test_a_new_outcome_is_reported_in_its_own_words(found):
    assert "Poisson deviance" in found["command"]
    assert "Rates were multiplied by the exposure." in found["html"]


def test_a_new_outcome_has_its_refusals(found):
    assert found["refusals"] == [
        "A count is negative.",
        "There is no value for exposure= in 1 row, first at row index 3. Fill it in, or set "
        "missing='drop'.",
        "A count outcome takes no logits=. Leave it out.",
        "exposure= is for counts.",
        "roc_auc needs classes, but the label is a count. Use poisson_deviance.",
        "poisson_deviance needs counts, but the labels are two classes. Use roc_auc or pr_auc, or "
        "give exposure=.",
    ]


def test_a_new_role_is_one_entry(frame, found):
    assert found["repr"].endswith("; 2 wards; 1 dropped>")
    assert found["taken"] == [[frame["site"][4]], [frame["age"][4]]]
    assert "--ward COL" in found["help"] and "--age COL" in found["help"]
