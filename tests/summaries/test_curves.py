import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from matplotlib.patches import Polygon, Rectangle
from sklearn.metrics import precision_recall_curve, roc_curve

import aucdiff
from aucdiff import DataWarning, InputError, Predictions
from tests.samples import scored


def new_axes():
    return Figure().add_subplot()


def legend_of(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def named_lines(ax):
    return [line for line in ax.lines if "AUC" in line.get_label()]


@pytest.mark.parametrize("levels", [None, 4])
@pytest.mark.parametrize("weights", [None, np.arange(1, 81)])
def test_points_with_a_threshold_equal_scikit_learn(levels, weights):
    labels, scores = scored(0, 80, levels, models=1)
    points = aucdiff.curves(Predictions(labels, scores, weights=weights)).points
    assert list(points) == ["model", "curve", "x", "y", "threshold"]
    found = {curve: rows.iloc[:, 2:].T for curve, rows in points.dropna().groupby("curve")}
    roc = roc_curve(labels, scores["a"], sample_weight=weights, drop_intermediate=False)
    np.testing.assert_allclose(found["roc"], np.array(roc)[:, 1:])
    precision, recall, cuts = precision_recall_curve(labels, scores["a"], sample_weight=weights)
    np.testing.assert_allclose(found["pr"], [recall[-2::-1], precision[-2::-1], cuts[::-1]])


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("xlim", [(0, 1), (0.13, 0.7)])
def test_straight_lines_through_the_points_enclose_the_exact_areas(seed, xlim):
    predictions = Predictions(*scored(seed, 30, levels=[None, 3][seed % 2], models=1))
    points = aucdiff.curves(predictions).part(xlim=xlim).points
    areas = aucdiff.pauc(predictions, xlim=xlim)["pauc"]
    for (_, rows), area, error in zip(
        points.groupby("curve", sort=False), areas, (1e-12, 2.5e-4), strict=True
    ):
        assert rows["x"].iloc[[0, -1]].tolist() == pytest.approx(xlim)
        assert np.trapezoid(rows["y"], rows["x"]) == pytest.approx(area, abs=error)


def test_a_constant_score_has_a_flat_precision():
    points = aucdiff.curves(Predictions([1, 0, 0, 0], [0.3] * 4)).points
    assert points[["x", "y"]].to_numpy().tolist() == [[0, 0], [1, 1], [0, 0.25], [1, 0.25]]


def test_a_part_is_cut_at_the_edges_of_its_box_and_leaves_the_whole_alone():
    whole = aucdiff.curves(Predictions([1, 0, 1, 0], [3, 2, 2, 1]))
    size = len(whole.points)
    points = whole.part(xlim=(0.1, 1)).part(ylim=(0.7, 0.9)).points
    ends = points.groupby("curve", sort=False).nth([0, -1])[["x", "y"]]
    np.testing.assert_allclose(ends, [[0.2, 0.7], [0.4, 0.9], [9 / 16, 0.9], [7 / 8, 0.7]])
    assert len(whole.points) == size


def test_each_model_data_set_and_class_has_its_own_points():
    random = np.random.default_rng(0)
    labels, sites = np.arange(60) % 3, random.choice(["x", "y"], 60)
    scores = {name: random.normal(size=(60, 3)) for name in "ba"}
    points = aucdiff.curves(Predictions(labels, scores, dataset=sites)).points
    groups = points.groupby(["model", "dataset", "class_name"], sort=False)
    assert groups.ngroup().is_monotonic_increasing
    assert groups.ngroups == 12
    for (model, site, name), rows in groups:
        alone = Predictions(labels[sites == site] == name, scores[model][sites == site, name])
        expected = aucdiff.curves(alone).points.iloc[:, 1:]
        pd.testing.assert_frame_equal(rows.iloc[:, 3:].reset_index(drop=True), expected)


def test_large_whole_thresholds_stay_exact_beside_floats():
    big = [2**60 + 1, 2**60]
    points = aucdiff.curves(Predictions([1, 0], {"id": np.array(big), "p": [0.5, 0.25]})).points
    assert points.query("curve == 'roc'")["threshold"].dropna().tolist() == [*big, 0.5, 0.25]


def test_a_data_set_with_one_class_has_no_curve():
    predictions = Predictions([1, 0, 0, 0, 1, 0], [2, 1, 3, 4, 1, 2], dataset=list("aabbcc"))
    with pytest.warns(DataWarning, match="data set 'b'"):
        found = aucdiff.curves(predictions)
    assert set(found.points["dataset"]) == {"a", "c"}
    assert legend_of(found.plot(ax=new_axes()))[0] == "model (AUC 0.500)"


@pytest.mark.parametrize("curve", ["roc", "pr"])
def test_a_long_curve_is_thinned_without_visible_change(curve):
    found = aucdiff.curves(Predictions(*scored(1, 200_000, models=1, prevalence=0.05)))
    (line,) = named_lines(found.plot(curve, new_axes()))
    drawn = line.get_xydata()
    assert len(drawn) < 1000
    points = found.points.query("curve == @curve")[["x", "y"]].to_numpy()
    points = np.concatenate([points[:500], points[::200], points[-1:]])[:, None]
    start, along = drawn[:-1], np.diff(drawn, axis=0)
    share = ((points - start) * along).sum(-1) / np.maximum((along**2).sum(-1), 1e-30)
    gaps = np.linalg.norm(start + share.clip(0, 1)[..., None] * along - points, axis=-1)
    assert gaps.min(axis=1).max() < 1 / 300


def test_a_plot_shows_chance_the_areas_and_the_part():
    predictions = Predictions(*scored(2, 100))
    ax = new_axes()
    assert aucdiff.curves(predictions).part(xlim=(0.2, 0.5)).plot("pr", ax) is ax
    table = aucdiff.pauc(predictions, xlim=(0.2, 0.5), metrics="pr_auc")
    named = [f"{row.model} (pAUC {row.pauc:.3f})" for row in table.itertuples()]
    assert legend_of(ax) == [*named, "chance", "partial region"]
    assert ax.lines[0].get_ydata() == pytest.approx([predictions.labels.mean()] * 2)
    (box,) = ax.patches
    assert isinstance(box, Rectangle)
    assert box.get_bbox().bounds == pytest.approx((0.2, 0, 0.3, 1))


@pytest.mark.parametrize("role", ["dataset", "fold"])
@pytest.mark.parametrize("curve", ["roc", "pr"])
def test_several_test_sets_give_the_mean_curve_and_its_band(role, curve):
    predictions = Predictions(*scored(3, 500, models=1), **{role: np.arange(500) % 5})
    ax = aucdiff.curves(predictions).plot(curve, new_axes())
    mean = aucdiff.auc_ci(predictions).set_index("metric")["auc"][f"{curve}_auc"]
    (line,), (band,) = named_lines(ax), ax.patches
    assert isinstance(band, Polygon)
    assert line.get_label() == f"a (AUC {mean:.3f})"
    assert np.trapezoid(line.get_ydata(), line.get_xdata()) == pytest.approx(mean, abs=2e-3)


def test_without_axes_a_plot_opens_a_pyplot_figure():
    ax = aucdiff.curves(Predictions(*scored(4))).plot()
    assert pyplot.gca() is ax
    pyplot.close(ax.figure)


def test_bad_options_are_refused():
    found = aucdiff.curves(Predictions(*scored(4)))
    with pytest.raises(InputError, match="'roc', 'pr'"):
        found.plot("prc")
    with pytest.raises(InputError, match=r"xlim .* reversed"):
        found.part(xlim=(0.5, 0.1))
    with pytest.raises(InputError, match="outside this part"):
        found.part(ylim=(0, 0.2)).part(ylim=(0.5, 1))
