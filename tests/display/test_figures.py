import warnings
from io import BytesIO

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.patches import Polygon, Rectangle
from matplotlib.text import Text

from aucdiff import DataWarning, Predictions, compare
from aucdiff.display.figures import report_figures
from aucdiff.display.style import short_names
from tests.samples import scored

pytestmark = pytest.mark.filterwarnings("error::UserWarning")  # as from a layout that fails


def quietly(*inputs, **options):
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        return compare(*inputs, **options)


def crowd(models, datasets=1, classes=2, **options):
    random, rows = np.random.default_rng(0), 40 * datasets * classes
    labels = np.arange(rows) % classes
    signal = labels if classes == 2 else np.eye(classes)[labels]
    scores = {f"m{i}": signal * i / 8 + random.normal(size=signal.shape) for i in range(models)}
    dataset = np.arange(rows) // (40 * classes) if datasets > 1 else None
    return quietly(Predictions(labels, scores, dataset=dataset), **options)


def saved(figure, kind):
    file = BytesIO()
    figure.savefig(file, format=kind)
    return file.getvalue()


def texts(figure):
    return [text for text in figure.findobj(Text) if text.get_visible() and text.get_text()]


def words(figure):
    return [text.get_text() for text in texts(figure)]


def test_the_figure_has_curves_with_bands_above_the_differences():
    result = quietly(*scored(0, 200, models=3), margin=0.05, xlim=(0, 0.4))
    roc, pr, *forests = result.plot().axes
    for ax in (roc, pr):
        assert [type(patch) for patch in ax.patches] == [Rectangle, Polygon, Polygon, Polygon]
        assert ax.patches[0].get_width() == 0.4
        assert [line.get_label() for line in ax.lines[1:]] == ["a", "b", "c"]
    for ax, (_, table) in zip(
        forests, result.differences.groupby("metric", sort=False), strict=True
    ):
        marked = {x for line in ax.lines for x in line.get_xdata()}
        detectable = table["detectable"]
        assert marked == {0, -0.05, 0.05, *table["difference"], *detectable, *-detectable}
        spans = {tuple(ends[:, 0]) for bars in ax.collections[1:] for ends in bars.get_segments()}
        assert spans == set(zip(table["lower"], table["upper"], strict=True))


def test_one_model_shows_its_areas():
    result = quietly(*scored(0, 100, models=1), metrics="pr_auc")
    _, forest = result.plot().axes
    marked = {x for line in forest.lines for x in line.get_xdata()}
    assert marked == set(result.areas.loc[0, ["auc", "baseline"]])


def test_a_figure_saves_and_shows_in_a_notebook_without_global_state():
    settings, open_figures = dict(matplotlib.rcParams.copy()), pyplot.get_fignums()
    figure = quietly(*scored(1, 80)).plot()
    assert figure._repr_png_().startswith(b"\x89PNG")
    assert saved(figure, "pdf").startswith(b"%PDF")
    assert b"<image" not in saved(figure, "svg")
    assert dict(matplotlib.rcParams.copy()) == settings
    assert pyplot.get_fignums() == open_figures


def test_lines_differ_in_grey():
    figure = report_figures(crowd(6, metrics="roc_auc"))[-1][1]
    lines = figure.axes[0].lines[1:]
    assert len({str(line._unscaled_dash_pattern) for line in lines}) == len(lines) == 6


def test_names_stay_text_and_inside_the_figure():
    names = [r"$\broken{$", "_hidden", "=1+<b>&", "модель", "a" + "W" * 300, "b\n" + "long " * 50]
    labels, scores = scored(2, 120, models=6)
    result = quietly(labels, dict(zip(names, scores.values(), strict=True)), metrics="roc_auc")
    for _, figure in report_figures(result):
        figure.draw_without_rendering()
        for name in names[:4]:
            assert any(name in text for text in words(figure))
        drawn, page = figure.get_tightbbox(), figure.bbox_inches.padded(0.01)
        assert page.contains(*drawn.min)
        assert page.contains(*drawn.max)
        assert figure.axes[0].get_position().width > 0.35


def test_shortened_names_stay_distinct():
    short = short_names(["x" * 50 + middle + "x" * 50 for middle in "ab"] + ["plain"], 20)
    assert len(set(short.values())) == 3
    assert max(map(len, short.values())) <= 20
    assert short["plain"] == "plain"


def test_the_report_stays_small_with_many_models_and_data_sets():
    figures = report_figures(crowd(20, datasets=60))
    assert len(figures) == 4
    assert all(figure.get_figwidth() <= 4 and figure.get_figheight() < 12 for _, figure in figures)
    assert all("of 20 models" in caption and "of 60 data sets" in caption for caption, _ in figures)
    assert "m19" in words(figures[-1][1])
    assert sum(len(saved(figure, "svg")) for _, figure in figures) < 650_000


def test_many_classes_give_their_average_and_the_first_curves():
    (gaps, forest), (curves, grid) = report_figures(crowd(2, classes=50, metrics="roc_auc"))
    assert "macro average of the 50 classes" in gaps
    assert "macro" in words(forest)
    assert f"first {len(grid.axes)} of 50 classes" in curves


def test_the_reference_is_never_left_out():
    result = crowd(9, reference="m0", metrics="roc_auc")
    figure = result.plot()
    assert "m0" in [line.get_label() for line in figure.axes[0].lines]
    assert any("the reference and the 5 others of 9 models" in text for text in words(figure))


def test_nothing_is_said_to_be_left_out_when_nothing_is():
    figures = report_figures(crowd(3, datasets=13, metrics="pr_auc"))
    assert not any("only" in caption for caption, _ in figures)
    assert len(figures[-1][1].axes) == 13


@pytest.mark.parametrize("folds", [None, np.arange(180) // 2 % 3])
def test_a_data_set_with_one_class_is_marked(folds):
    labels, scores = scored(3, 180)
    sites = np.repeat(["east", "north", "west"], 60)
    labels[sites == "north"] = False
    figure = quietly(Predictions(labels, scores, dataset=sites, fold=folds)).plot()
    figure.draw_without_rendering()
    assert words(figure).count("one class") == words(figure).count("undefined") == 2
