"""The figures hold the tables' numbers, in the tables' order, and keep their words inside."""

from collections import Counter
from itertools import combinations
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from matplotlib.patches import Polygon, Rectangle
from matplotlib.text import Text

import aucdiff
from aucdiff.report.formats.html import MOST_BYTES
from aucdiff.report.plots.figures import figure_of, pictures, saved
from aucdiff.report.view import Views
from aucdiff.report.words.outline import content
from tests.report.studies import LABELS, ROWS, compared, of, risks, with_classes

pytestmark = pytest.mark.filterwarnings("error::UserWarning")  # as from a layout that fails
ROC = {"metrics": "roc_auc"}


def by_name(result, **options):
    found = pictures(Views(result._results), **options)
    return {picture.name: picture for some in found.values() for picture in some}


def words(figure):
    return [text.get_text() for text in figure.findobj(Text) if text.get_visible()]


def dots(ax, marker="o"):
    return [line.get_xdata()[0] for line in ax.lines if line.get_marker() == marker]


def test_the_figure_has_curves_with_bands_above_the_gaps():
    result = compared(2, settings={"margin": 0.01, "xlim": (0, 0.4)})
    roc, pr, *forests = result.plot().axes
    for ax in (roc, pr):
        assert [type(patch) for patch in ax.patches] == [Rectangle, Polygon, Polygon]
        assert ax.patches[0].get_width() == 0.4
        assert [line.get_label() for line in ax.lines[1:]] == ["model 0", "model 1"]
    for ax, row in zip(forests, result.differences.itertuples(), strict=True):
        marked = {tuple(line.get_xdata()) for line in ax.lines}
        assert {(row.difference,), (row.lower, row.upper), (0, 0), (0.01, 0.01)} <= marked


def test_figures_subtract_as_the_tables_do_whatever_the_order_of_the_file():
    result = of({name: risks(1 + k / 2, k) for k, name in enumerate("abc")}, ROC)
    rows = content(Views(result._results)).sections[0].table.rows
    (ax,) = figure_of(by_name(result)["gaps-roc_auc"]).axes
    labels = [
        label.get_text().replace("\N{MINUS SIGN}\u00a0", "minus ") for label in ax.get_yticklabels()
    ]
    assert labels == [row[0] for row in rows] == ["c minus b", "c minus a", "b minus a"]
    assert [f"{dot:.3f}" for dot in dots(ax)] == [row[1].split()[0] for row in rows]


def test_each_metrics_figure_follows_its_own_leader():
    scores = {f"m{k}": risks(0.5 + k / 4, k) for k in range(5)} | {"sharp": risks(3) ** 12}
    found = by_name(of(scores, {"metrics": ["roc_auc", "log_loss"]}))
    assert "sharp minus each other" in found["gaps-roc_auc"].caption
    assert all("m4" in label for label in found["gaps-log_loss"].description.split("), "))


def test_one_model_without_a_curve_shows_its_estimate():
    result = compared(1, settings={"metrics": "brier"})
    (ax,) = result.plot().axes
    assert dots(ax) + dots(ax, "x") == result.estimates.loc[0, ["value", "baseline"]].tolist()


def test_a_figure_saves_and_shows_in_a_notebook_without_global_state_or_latex():
    with matplotlib.rc_context({"text.usetex": True}):
        settings, open_figures = dict(matplotlib.rcParams.copy()), pyplot.get_fignums()
        figure = compared(2, settings=ROC).plot()
        assert figure._repr_png_().startswith(b"\x89PNG")
        assert b"<image" not in saved(figure, "svg")
        assert not any(text.get_usetex() for text in figure.findobj(Text) if text.get_text())
        assert dict(matplotlib.rcParams.copy()) == settings
    assert pyplot.get_fignums() == open_figures


def test_six_curves_differ_in_grey_and_only_the_leader_has_a_band():
    (ax,) = figure_of(by_name(compared(6, settings=ROC))["curves-roc"]).axes
    assert len({str(line._unscaled_dash_pattern) for line in ax.lines[1:]}) == 6
    assert len({marks.get_paths()[0].vertices.tobytes() for marks in ax.collections}) == 6
    assert len(ax.patches) == 1


def test_names_stay_text_and_inside_the_figure():
    long = [f"gradient_boosting_depth_{depth}_with_more" for depth in (3, 5)]
    names = [r"$\broken{$", "_hidden", "=1+<b>&", "a" + "W" * 300, *long]
    for picture in by_name(compared(names=names, settings=ROC)).values():
        figure = figure_of(picture)
        figure.draw_without_rendering()
        unwrapped = [text.replace("\n", "") for text in words(figure)]
        assert all(any(name in text for text in unwrapped) for name in [*names[:3], *long])
        drawn, page = figure.get_tightbbox(), figure.bbox_inches.padded(0.01)
        assert page.contains(*drawn.min) and page.contains(*drawn.max)
        assert figure.axes[0].get_position().width > 0.35


@pytest.mark.parametrize("models", [1, 4, 9])
def test_no_label_is_clipped_however_long_the_legend(models):
    predictions = aucdiff.Predictions(LABELS, {f"m{k}": risks(2, k) for k in range(models)})
    figure = aucdiff.cutoffs(predictions, threshold=0.5).plot()
    figure.draw_without_rendering()
    drawn, page = figure.get_tightbbox(), figure.bbox_inches.padded(0.01)
    assert page.contains(*drawn.min) and page.contains(*drawn.max)


def test_each_replicate_has_a_thin_line_and_their_mean_has_the_mean_area():
    scores = {f"s{seed}": risks(1 + seed / 2, seed) for seed in range(4)}
    result = of(scores, ROC, replicates={"net": ["s0", "s1", "s2"], "base": ["s3"]})
    (ax,) = figure_of(by_name(result)["curves-roc"]).axes
    thick = {line.get_label(): line for line in ax.lines if line.get_linewidth() > 1}
    thin = Counter(line.get_color() for line in ax.lines[1:] if line.get_linewidth() < 1)
    assert thin[thick["net"].get_color()] == 3
    for row in result.estimates.itertuples():
        x, y = thick[row.model].get_data()
        assert np.trapezoid(y, x) == pytest.approx(row.value, abs=0.003)


def test_the_forest_of_sites_ends_with_the_pooled_gap_and_a_new_site():
    result = compared(2, settings=ROC, dataset=ROWS // 100)
    (ax,) = figure_of(by_name(result)["by-data set-roc_auc"]).axes
    (pooled,) = result.pooled.differences.itertuples()
    assert dots(ax) == result.differences["difference"].tolist()
    assert dots(ax, "D") == [pooled.difference]
    limits = (pooled.prediction_lower, pooled.prediction_upper)
    assert limits in {tuple(line.get_xdata()) for line in ax.lines}


@pytest.mark.parametrize("seed", range(4))
def test_the_rank_plot_joins_exactly_the_pairs_whose_gap_is_not_clear(seed):
    scores = {f"m{k}": risks(1 + k / 6, 10 * seed + k) for k in range(5)}
    result = of(scores, ROC, dataset=ROWS // 60)
    bars, _ = figure_of(by_name(result)["ranks-roc_auc"]).axes
    names = {label.get_position()[1]: label.get_text() for label in bars.get_yticklabels()}
    groups = [[names[y] for y in line.get_ydata()] for line in bars.lines]
    unclear = result.pooled.differences.query("verdict == 'inconclusive'")
    assert {frozenset(pair) for group in groups for pair in combinations(group, 2)} == {
        frozenset(pair) for pair in zip(unclear["model_a"], unclear["model_b"], strict=True)
    }


def test_with_many_models_each_meets_the_leader_and_the_dots_agree_with_best():
    result = of({f"m{k}": risks(1 + k / 10, k) for k in range(9)}, ROC)
    (ax,) = figure_of(by_name(result)["gaps-roc_auc"]).axes
    is_open = [line.get_mfc() == "white" for line in ax.lines if line.get_marker() == "o"]
    drawn = dict(zip((label.get_text() for label in ax.get_yticklabels()), is_open, strict=True))
    others = result.best.sort_values("value").iloc[:-1]
    assert drawn == dict(zip(others["model"], others["could_be_best"], strict=True))
    assert len(set(is_open)) == 2


def validated(**design):
    truth = np.random.default_rng(0).uniform(0, 0.6, len(ROWS))
    events = np.random.default_rng(1).random(len(ROWS)) < truth
    scores = {"Clinical model with age and grade": truth, "The same, with biomarkers": truth / 2}
    return aucdiff.validate(aucdiff.Predictions(events, scores, **design), threshold=0.2)


def test_a_papers_figures_have_no_title_and_their_legends_give_intervals_clear_of_the_data():
    result = validated(slices={"age": np.where(ROWS < 200, "old", "young")})
    found = by_name(result, for_paper=True)
    figures = {name: figure_of(picture, titled=False) for name, picture in found.items()}
    for figure in figures.values():
        figure.draw_without_rendering()
        assert not figure.get_suptitle() and not figure.axes[0].get_title()
        assert figure.axes[0].get_xlabel()
        for legend in figure.legends:
            assert not legend.get_window_extent().overlaps(figure.axes[0].get_tightbbox())
    estimates = result.estimates.query("slice == 'all'").set_index("metric")
    for name, metric in {"curves-roc": "roc_auc", "calibration": "oe_ratio"}.items():
        row = estimates.loc[metric].iloc[0]
        assert f"({row.lower:.3f} to {row.upper:.3f})" in " ".join(words(figures[name]))
    assert any(text.endswith("/200)") for text in words(figures["by-subgroup-oe_ratio"]))


@pytest.mark.parametrize("layout", [None, "constrained"])
def test_a_legend_on_the_users_axes_is_clear_of_the_data_and_on_the_page(layout):
    predictions = aucdiff.Predictions(LABELS, {"A model with a long name": risks(2), "b": risks(1)})
    for summary in (aucdiff.curves, aucdiff.calibration, aucdiff.decision_curve):
        figure = Figure(layout=layout)
        ax = summary(predictions).plot(ax=figure.subplots())
        figure.draw_without_rendering()
        box = ax.get_legend().get_window_extent()
        assert box.y0 >= 0 and box.y1 < ax.xaxis.label.get_window_extent().y0 + 1


def test_a_decision_curve_ends_where_its_model_treats_nobody():
    (ax,) = figure_of(by_name(validated())["decision-curve"]).axes
    ends = sorted(line.get_xdata()[-1] for line in ax.lines if line.get_linewidth() == 1.5)
    assert ends == pytest.approx([0.29, 0.59], abs=0.011)
    assert ax.get_xlim()[1] < 0.65


def test_the_report_stays_small_with_many_models_and_data_sets():
    page = compared(20, settings=ROC, dataset=ROWS // 8).to_html()
    assert len(page.encode()) < MOST_BYTES
    assert "Shows 60 of 75 data sets" in page and 'download="ranks-roc_auc.svg"' in page


def test_many_classes_give_their_average_and_the_first_curves():
    found = by_name(with_classes(50, ROC))
    assert "average" in words(figure_of(found["by-class-roc_auc"]))
    assert "15 of 50 panels" in found["curves-roc"].caption


def test_the_reference_is_never_left_out():
    figure = compared(9, settings={**ROC, "reference": "model 8"}).plot()
    assert "model 8" in [line.get_label() for line in figure.axes[0].lines]
    assert any("Shows 6 of 9 models" in text for text in words(figure))


@pytest.mark.parametrize("folds", [None, ROWS // 4 % 3])
def test_a_data_set_with_one_class_is_marked(folds):
    sites = np.repeat(["east", "north", "west"], 200)
    scores = {"a": risks(2), "b": risks(1, 1)}
    found = by_name(of(scores, ROC, LABELS * (sites != "west"), dataset=sites, fold=folds))
    assert words(figure_of(found["curves-roc"])).count("one class") == 1
    assert words(figure_of(found["by-data set-roc_auc"])).count("undefined") == 1


def test_each_reader_has_a_row_in_the_users_words_above_the_mean():
    frame = pd.concat(
        pd.DataFrame({"case": ROWS, "y": LABELS, "treatment": treatment, "reader": reader}).assign(
            rating=risks(treatment, 3 * reader + treatment)
        )
        for treatment in (1, 2)
        for reader in (1, 2, 3)
    )
    roles = {"model": "treatment", "replicate": "reader", "row_id": "case"}
    study = aucdiff.Predictions.from_frame(frame, label="y", scores="rating", **roles)
    result = aucdiff.compare(study, **ROC)
    (ax,) = figure_of(by_name(result)["by-reader-roc_auc"]).axes
    labels = [label.get_text() for label in ax.get_yticklabels()]
    assert labels[:5] == ["treatment 2", "reader 1", "reader 2", "reader 3", "mean"]
    assert sorted(dots(ax)) == sorted(result.replicates["value"])
    assert dots(ax, "D") == result.estimates["value"].tolist()[::-1]


def test_a_gap_between_slices_is_filled_where_its_adjusted_test_is_clear():
    site = np.array(list("abc"))[ROWS // 200]
    result = of({"m": np.where(site == "a", risks(0.2), risks(2))}, ROC, slices={"site": site})
    (ax,) = figure_of(by_name(result)["between-slices-roc_auc"]).axes
    table = result.between_slices
    assert dots(ax) == table["difference"].tolist()
    filled = [line.get_mfc() != "white" for line in ax.lines if line.get_marker() == "o"]
    assert filled == (table["p_adjusted"] < 0.05).tolist() and any(filled)


def survival(horizon):
    random = np.random.default_rng(0)
    marker = random.normal(size=len(ROWS))
    event, lost = random.exponential(np.exp(-marker)), random.exponential(3, len(ROWS))
    scores = {"a": marker, "b": marker + random.normal(size=len(ROWS))}
    return of(scores, ROC, event < lost, time=np.minimum(event, lost), horizon=horizon)


def test_a_metric_is_drawn_over_several_horizons():
    result = survival([0.1, 0.5, 2])
    (ax,) = figure_of(by_name(result)["by-horizon-roc_auc"]).axes
    values = result.estimates.pivot(index="model", columns="horizon", values="value")
    assert [line.get_ydata().tolist() for line in ax.lines] == values.to_numpy().tolist()


def test_the_curve_at_a_horizon_has_the_tables_area():
    result = survival(2)
    picture = by_name(result)["curves-roc"]
    x, y = figure_of(picture).axes[0].lines[1].get_data()
    assert np.trapezoid(y, x) == pytest.approx(result.estimates["value"][0], abs=0.003)
    assert "by time 2" in picture.caption


def test_a_regression_shows_each_row_and_its_residual():
    observed = np.linspace(0, 10, 50)
    scores = {"far": observed / 2, "near": observed + np.sin(observed)}
    found = by_name(of(scores, None, observed, outcome="numeric"))
    for name, heights in {"predicted-and-observed": observed, "residuals": observed / 2}.items():
        near, far = figure_of(found[name]).axes
        assert (near.get_title(), far.get_title()) == ("near", "far")
        drawn = np.sort(far.collections[0].get_offsets().data, axis=0)
        assert drawn == pytest.approx(np.column_stack([observed / 2, heights]))


def test_the_name_of_a_numeric_label_stays_text():
    label = "$\\x{$ <b>\x1b"
    frame = pd.DataFrame({label: risks(1), "model": risks(1, 1)})
    result = aucdiff.compare(aucdiff.Predictions.from_frame(frame, label=label, outcome="numeric"))
    drawing = ElementTree.fromstring(saved(figure_of(by_name(result)["residuals"]), "svg"))
    assert r"Predicted $\x{$ <b>\x1b" in drawing.itertext()


def test_graded_rows_have_no_curves_and_many_tasks_have_a_forest_in_order():
    scores = {"a": risks(0) > 0.4, "b": risks(0, 1) > 0.5}
    found = by_name(of(scores, None, None, outcome="graded", dataset=ROWS // 30))
    assert not [name for name in found if name.startswith("curves")]
    forest = figure_of(found["by-data set-mean"])
    gaps = dots(forest.axes[0])
    assert len(gaps) == 20 and gaps == sorted(gaps, reverse=True)
    assert "positive" not in " ".join(picture.caption for picture in found.values())


def test_cut_offs_are_marked_on_their_curves():
    predictions = aucdiff.Predictions(LABELS, {"a": risks(2), "b": risks(1, 1)})
    found = by_name(aucdiff.cutoffs(predictions, threshold=0.5))
    (ax,) = figure_of(found["curves-roc"]).axes
    points = aucdiff.operating_points(predictions, threshold=0.5)
    marks = [line.get_xydata()[0] for line in ax.lines if line.get_marker() == "o"]
    assert marks == pytest.approx(
        np.column_stack([1 - points["specificity"], points["sensitivity"]])
    )
    assert len(dots(figure_of(found["gaps-at-cut-offs"]).axes[0])) == 4
