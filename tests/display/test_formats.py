import html
import json
import os
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

import aucdiff
from aucdiff.display import phrasing, records, text
from aucdiff.display.saving import write_atomically
from tests.samples import scored

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
NAMES = ["<b>x</b>", "$a$|_b_", "=1+1", "bell\a\x1b[31m", "模型" * 40, "نموذج"]
GROUPS = np.arange(600)


def compared(models=3, names=None, settings=None, **design):
    random, labels = np.random.default_rng(0), GROUPS // 2 % 2
    names = names or [f"model {index}" for index in range(models)]
    scores = {n: labels * 2 / (1 + i) + random.normal(size=600) for i, n in enumerate(names)}
    return aucdiff.compare(aucdiff.Predictions(labels, scores, **design), **(settings or {}))


def with_classes(classes=10):
    random, labels = np.random.default_rng(0), GROUPS % classes
    noise = random.normal(size=(2, 600, classes))
    truth = np.eye(classes)[labels]
    return aucdiff.compare(labels, {"a": 2 * truth + noise[0], "b": truth + noise[1]})


CASES = {
    "clearly better than chance": lambda: compared(1),
    "compares fitted models": compared,
    "of 2,450 rows are shown": lambda: compared(50),
    "compares training methods": lambda: compared(fold=GROUPS // 120),
    "60 independent clusters": lambda: compared(cluster=GROUPS // 10),
    "sampling weights": lambda: compared(weights=1 + GROUPS % 3),
    "of 50 data sets": lambda: compared(dataset=GROUPS // 12),
    "Areas are partial": lambda: compared(settings={"xlim": (0, 0.2)}),
    "p not worse": lambda: compared(settings={"margin": 0.05, "reference": "model 1"}),
    "of 10 classes": with_classes,
    r"bell\x07\x1b[31m": lambda: compared(names=NAMES),
}


@pytest.mark.parametrize("phrase", CASES)
def test_text_describes_the_design_and_stays_bounded(phrase):
    result = CASES[phrase]()
    lines = str(result).splitlines()
    assert lines[0].startswith("On ")
    assert phrase in " ".join(" ".join(lines).split())
    assert max(map(text.columns, lines)) <= 100
    assert len(lines) < 300
    assert not re.search(r"\bnan\b", str(result))
    assert phrase in html.unescape(result._repr_html_())


def test_the_verdict_does_not_depend_on_the_order_of_models():
    labels, scores = scored(1, rows=300, models=3)
    forward, backward = (
        str(aucdiff.compare(labels, dict(order)))
        for order in (scores.items(), reversed(scores.items()))
    )
    assert forward == backward


def test_inconclusive_comes_with_detectable():
    result = aucdiff.compare(*scored(1, rows=24), metrics="roc_auc")
    (row,) = result.differences.itertuples()
    assert row.verdict == "inconclusive"
    assert f"at least {row.detectable:.3f}" in " ".join(str(result).split())


def test_a_disagreement_between_interval_and_verdict_is_explained():
    result = compared(10)
    rows = result.differences
    assert ((rows["lower"] > 0) & (rows["verdict"] == "inconclusive")).any()
    assert "inconclusive*" in str(result)
    assert "The interval and the test disagree" in str(result)


def test_rounding_hides_nothing():
    assert phrasing.number(-0.00003) == "-0.00003"
    assert phrasing.probability(1e-300, 0.05) == "<0.0001"
    assert phrasing.probability(0.0496, 1 - 0.95) == "0.0496"


def test_names_stay_text():
    result = compared(names=NAMES)
    assert "<b>x" not in result._repr_html_()
    assert r"\$a\$\|\_b\_" in result.to_markdown()
    assert "'=1+1" in records.to_csv(result.areas)
    assert "\x1b" not in str(result) + result.to_markdown() + records.to_csv(result.areas)
    assert {row["model"] for row in json.loads(result.to_json())["areas"]} == set(NAMES)


def test_json_is_strict():
    table = pd.DataFrame({"x": [np.nan, np.inf, 0.1]})
    assert json.loads(records.tables_json({"t": table}, []))["t"] == [{"x": None}] * 2 + [
        {"x": 0.1}
    ]


def test_a_report_does_not_replace_data(tmp_path):
    data = tmp_path / "scores.csv"
    data.write_text("y,a\n")
    (tmp_path / "link.html").symlink_to(data)
    for path in data, tmp_path / "link.html":
        with pytest.raises(aucdiff.InputError, match="not an HTML page"):
            compared().to_html(path)
    assert data.read_text() == "y,a\n"


def test_a_failed_write_keeps_the_earlier_report(tmp_path):
    report = tmp_path / "report.html"
    report.write_text("earlier")
    with pytest.raises(UnicodeError):
        write_atomically(report, "\ud800")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_report_fits_a_phone_and_shows_its_figures(tmp_path):
    page = compared(names=NAMES).to_html(tmp_path / "report.html")
    assert len(page.encode()) < 1_000_000
    assert aucdiff.__version__ in page and "Biometrics 44" in page
    # A window cannot be as narrow as a phone, but a frame can.
    probe = (
        "const d = this.contentDocument; document.title = [d.documentElement.scrollWidth <= 360, "
        "[...d.images].filter(image => image.naturalWidth).length]"
    )
    frame = f'<iframe width="360" onload="{probe}" srcdoc="{html.escape(page)}"></iframe>'
    (tmp_path / "phone.html").write_text(f'<meta charset="utf-8">{frame}', encoding="utf-8")
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
    flags += ["--disable-background-networking", "--disable-component-update", "--dump-dom"]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    flags += [f"--user-data-dir={tmp_path / 'profile'}", (tmp_path / "phone.html").as_uri()]
    done = subprocess.run(["chromium", *flags], capture_output=True, text=True, timeout=120)
    assert re.findall("<title>((?:true|false).*?)</title>", done.stdout) == ["true,4"]
