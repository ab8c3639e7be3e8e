"""What was compared and how: the title, a few lines of background, and the methods paragraph."""

from pathlib import PurePath

import numpy as np

from aucdiff import __version__
from aucdiff.array_types import WHOLE
from aucdiff.data.wording import in_words, option
from aucdiff.metrics.interval_rules import RatioRule, ShareRule
from aucdiff.metrics.metric import Metric
from aucdiff.report.document import joined, name, names, percent, plural, several, visible
from aucdiff.report.view import View, Views
from aucdiff.report.words import cutoffs, follow_up, validation
from aucdiff.report.words.verdicts import by_answer, on_metrics
from aucdiff.results.gate import Gate

PAPERS = {
    "Austin and Steyerberg 2019": "Austin PC, Steyerberg EW (2019). The Integrated Calibration "
    "Index (ICI) and related metrics for quantifying the calibration of logistic regression "
    "models. Statistics in Medicine 38(21), 4051-4065.",
    "Barnard and Rubin 1999": "Barnard J, Rubin DB (1999). Small-sample degrees of freedom with "
    "multiple imputation. Biometrika 86(4), 948-955.",
    "Blanche et al. 2013": "Blanche P, Dartigues JF, Jacqmin-Gadda H (2013). Estimating and "
    "comparing time-dependent areas under receiver operating characteristic curves for censored "
    "event times with competing risks. Statistics in Medicine 32(30), 5381-5397.",
    "Bell and McCaffrey 2002": "Bell RM, McCaffrey DF (2002). Bias reduction in standard errors "
    "for linear regression with multi-stage samples. Survey Methodology 28(2), 169-181.",
    "Donner and Zou 2012": "Donner A, Zou GY (2012). Closed-form confidence intervals for "
    "functions of the normal mean and standard deviation. Statistical Methods in Medical Research "
    "21(4), 347-359.",
    "Firth 1993": "Firth D (1993). Bias reduction of maximum likelihood estimates. Biometrika "
    "80(1), 27-38.",
    "Hanley and Lippman-Hand 1983": "Hanley JA, Lippman-Hand A (1983). If nothing goes wrong, is "
    "everything all right? Interpreting zero numerators. JAMA 249(13), 1743-1745.",
    "Hartung and Knapp 2001": "Hartung J, Knapp G (2001). A refined method for the meta-analysis "
    "of controlled clinical trials with binary outcome. Statistics in Medicine 20(24), 3875-3889.",
    "Higgins et al. 2009": "Higgins JPT, Thompson SG, Spiegelhalter DJ (2009). A re-evaluation of "
    "random-effects meta-analysis. Journal of the Royal Statistical Society A 172(1), 137-159.",
    "Hillis 2007": "Hillis SL (2007). A comparison of denominator degrees of freedom methods for "
    "multiple observer ROC analysis. Statistics in Medicine 26(3), 596-619.",
    "Holm 1979": "Holm S (1979). A simple sequentially rejective multiple test procedure. "
    "Scandinavian Journal of Statistics 6(2), 65-70.",
    "Hsu 1984": "Hsu JC (1984). Constrained simultaneous confidence intervals for multiple "
    "comparisons with the best. Annals of Statistics 12(3), 1136-1144.",
    "Nadeau and Bengio 2003": "Nadeau C, Bengio Y (2003). Inference for the generalization error. "
    "Machine Learning 52(3), 239-281.",
    "Obuchowski 1997": "Obuchowski NA (1997). Nonparametric analysis of clustered ROC curve data. "
    "Biometrics 53(2), 567-578.",
    "Obuchowski and Rockette 1995": "Obuchowski NA, Rockette HE (1995). Hypothesis testing of "
    "diagnostic accuracy for multiple readers and multiple tests: an ANOVA approach with dependent "
    "observations. Communications in Statistics - Simulation and Computation 24(2), 285-308.",
    "Šidák 1967": "Šidák Z (1967). Rectangular confidence regions for the means of multivariate "
    "normal distributions. Journal of the American Statistical Association 62(318), 626-633.",
    "Tango 1998": "Tango T (1998). Equivalence test and confidence interval for the difference in "
    "proportions for the paired-sample design. Statistics in Medicine 17(8), 891-908.",
    "Wilson 1927": "Wilson EB (1927). Probable inference, the law of succession, and statistical "
    "inference. Journal of the American Statistical Association 22(158), 209-212.",
    "Youden 1950": "Youden WJ (1950). Index for rating diagnostic tests. Cancer 3(1), 32-35.",
    "Wolbers et al. 2009": "Wolbers M, Koller MT, Witteman JCM, Steyerberg EW (2009). Prognostic "
    "models with competing risks: methods and application to coronary risk prediction. "
    "Epidemiology 20(4), 555-561.",
}
_ADJUSTMENTS = {"holm": "Holm's method (Holm 1979)", "bonferroni": "Bonferroni's method"}
_RESAMPLING = {
    "": "folds",
    "k-fold": "folds of cross-validation",
    "repeated k-fold": "folds of repeated cross-validation",
    "resamples": "resampled test sets",
}
_AVERAGES = {
    "macro": "the results were averaged with equal weights",
    "weighted": "the results were averaged in proportion to their positives",
    "micro": "the overall result was taken over all such decisions together (micro-averaging)",
}
_GROUP_WEIGHTS = {"rows": "in proportion to their sizes", "equal": "with equal weights"}
_MOST_FILES_NAMED = 2
_LONGEST_IN_KEY = 300


def title(views: Views) -> str:
    """As in: Comparison of 3 models for malignant, in biopsies.csv."""
    study, view = views.results.study, views.main
    kind, subject = "Comparison", several(len(study.models), view.noun("model"))
    if len(study.models) == 1:
        kind, subject = "Assessment", name(*study.models)
    if views.results.cutoffs is not None:
        kind = "Cut-offs"
    text = f"{'Validation' if view.validating else kind} of {subject}"
    if study.outcome:
        text += f" for {name(study.outcome)}"
    paths = [PurePath(source) for source in study.sources if source != "/dev/stdin"]
    files = names(dict.fromkeys(path.name for path in paths))
    if len(paths) > _MOST_FILES_NAMED or len(files) < len(paths):
        shared = [
            part for part in paths[0].parent.parts if all(part in path.parts for path in paths)
        ]
        return f"{text}, in {len(paths):,} files" + (f" from {name(shared[-1])}" if shared else "")
    return f"{text}, in {joined(files)}" if files else text


def background(views: Views) -> dict[str, str]:
    view, whole = views.main, names(views.main.study.models, _LONGEST_IN_KEY)
    shortened = [model for model in view.shown_models() if whole[model] not in view.models[model]]
    parts = {
        "Data": data(views.apart),
        "Names": "; ".join(f"{view.models[model]} is {whole[model]}" for model in shortened),
        "Input": visible(views.results.study.reading),
        "Scope": _scope(views.apart),
    }
    return {label: text for label, text in parts.items() if text}


def data(view: View) -> str:
    """As in: 113 rows, of which 41 are positive (Poor); 10 folds."""
    study = view.study
    parts = ["a table of results" if study.from_results else several(study.rows, view.noun("row"))]
    positives = view.sizes[view.places.main, 0].sum()
    if study.classes:
        parts.append(several(len(study.classes), view.nouns("class_name")[0]))
    elif view.follow_up is not None:
        parts[0] += f", with {follow_up.counts(view, view.follow_up)}"
    elif view.noun("positive") and not np.isnan(positives):
        parts[0] += f", with {several(positives, view.noun('positive'))}"
        parts[0] += f" (label {name(study.positive)})"
    counts = {
        view.dataset: len(study.datasets),
        "fold": study.folds,
        "cluster": study.clusters,
        "group": study.groups,
        "imputation": study.imputations,
    }
    parts += [several(count, noun) for noun, count in counts.items() if count]
    if _has_replicates(view):
        parts.append(_replicates(view))
    if study.weighted:
        parts.append("sampling weights")
    if study.dropped:
        parts.append(f"{several(study.dropped, 'more row')} left out")
    return f"{'; '.join(parts)}."


def _has_replicates(view: View) -> bool:
    return max(view.study.replicates.values(), default=1) > 1


def _replicates(view: View) -> str:
    """As in: 5 readers; or: 10 seeds of one model and 3 of another."""
    counts = [view.study.replicates[model] for model in view.study.models]
    noun = view.noun("replicate")
    if len(set(counts)) == 1:
        each = len(counts) > 1 and not view.study.paired_replicates
        return several(counts[0], noun) + (f" of each {view.noun('model')}" if each else "")
    first, *others = view.order
    rest = [f"{counts[model]:,} of {view.models[model]}" for model in others]
    return joined([f"{several(counts[first], noun)} of {view.models[first]}", *rest], 3)


def _scope(view: View) -> str:
    """Which question was answered, and which was not."""
    study = view.study
    if study.from_results and not study.folds:
        return "This judges the methods on more data sets like these."
    if study.folds:
        text = "This judges training methods, as if trained afresh, and no one fitted model."
    elif _has_replicates(view):
        replicates, rows = plural(view.noun("replicate")), plural(view.noun("row"))
        text = f"This judges new {replicates} on more {rows} like these."
    else:
        text = "This judges fitted models on more rows like these, not as if trained again."
    if study.from_results or not view.noun("positive"):
        return text
    if all(metric.needs != "probabilities" for metric in view.metrics):
        text += (
            " Calibration was not judged: a model can rank well and still give probabilities "
            "that are wrong."
        )
    if study.clusters and not study.groups and any(m.needs == "ranks" for m in view.metrics):
        text += (
            " Pairs of rows from different clusters count; to rank rows only inside each one, use "
            f"{option('within')}."
        )
    return text


def methods_paragraph(views: Views, gate: Gate | None = None) -> tuple[str, list[str]]:
    """A paragraph for a paper, and its references."""
    view = views.apart
    sentences = [*_design(view), *_errors(view), *_pooling(views)]
    if views.validation is not None:
        sentences += validation.methods(views.main, views.validation)
    if views.results.cutoffs is not None:
        sentences += cutoffs.methods(view, views.results.cutoffs)
    if view.has_pairs:
        sentences += _tests(views.main, gate)
    if view.study.slices and view.results.tables.analysis is not None:
        sentences.append(
            "Each subgroup was compared with all other observations, with p-values adjusted for "
            "the number of subgroups."
        )
    sentences.append(
        f"Confidence intervals are two-sided, at {percent(view.options.level)}. The analysis used "
        f"aucdiff {__version__}."
    )
    paragraph = visible(" ".join(sentences))
    papers = [paper for citation, paper in PAPERS.items() if citation in paragraph]
    papers += [paper for metric in view.metrics for paper in metric.papers]
    papers += [paper for metric in _with_named_variance(view) for paper in metric.classic_papers]
    # Two sources may spell one paper differently, but not its authors and year.
    return paragraph, sorted({paper.partition(").")[0]: paper for paper in papers}.values())


def _design(view: View) -> list[str]:
    study, noun = view.study, view.noun("row").replace("row", "observation")
    by = list(dict.fromkeys(metric.sentence for metric in view.metrics))
    subject = several(len(study.models), view.noun("model"))
    if _has_replicates(view):
        subject += f", with {_replicates(view)},"
    if not study.from_results:
        subject += f" on {several(study.rows, noun)}"
    if study.datasets:
        subject += f" in {several(len(study.datasets), view.dataset)}"
    sentences = [f"We assessed {subject} by {joined(by, len(by))}."]
    positives, total = view.sizes[view.places.main, 0].sum(), view.sizes[view.places.main].sum()
    if view.follow_up is not None:
        sentences += follow_up.methods(view, view.follow_up)
    elif (outcome := view.results.outcome) and (sentence := outcome.methods_sentence()):
        sentences.append(sentence)
    elif view.noun("positive") and not np.isnan(positives):
        sentences.append(
            f"The outcome occurred in {positives:,.0f} of the {several(total, noun)} analysed "
            f"({100 * positives / total:.3g}%)."
        )
    if study.dropped:
        verb = "was" if study.dropped == 1 else "were"
        sentences.append(f"A further {several(study.dropped, noun)} {verb} excluded.")
    elif view.validating:
        sentences.append(f"No {noun} was excluded.")
    if view.options.xlim not in (None, WHOLE):
        left, right = view.options.xlim or WHOLE
        sentences.append(
            f"Areas are partial, from {left:g} to {right:g}: at most {right - left:g}."
        )
    sentences += _classes(view)
    if study.groups:
        sentences.append(_groups(view))
    if study.weighted:
        sentences.append("Observations were weighted by their sampling weights.")
    if view.results.predictions is not None and (columns := names(view.results.predictions.slices)):
        sentences.append(f"The analysis was repeated in the subgroups of {joined(columns)}.")
    return sentences


def _groups(view: View) -> str:
    ways = by_answer(
        range(len(view.metrics)),
        lambda metric: _GROUP_WEIGHTS[
            view.options.group_weights or view.metrics[metric].group_weights
        ],
    )
    how = [f"{way} for {on_metrics(view, metrics)}" for way, metrics in ways.items()]
    return (
        f"Each measure was computed within each of {view.study.groups:,} groups, and averaged "
        f"{joined(how if len(ways) > 1 else list(ways))}."
    )


def _classes(view: View) -> list[str]:
    """It names the metrics, if others are taken over all classes at once."""
    by_class = view.present[view.places.along("class_name")].sum(axis=0) > 0
    if not by_class.any():
        return []
    titles = [title for title, apart in zip(view.titles, by_class, strict=True) if apart]
    start = "Each" if by_class.all() else f"For {joined(titles)}, each"
    way = (
        "label was scored on its own"
        if view.study.several_labels
        else "class was set against the rest"
    )
    return [f"{start} {way}, and {_AVERAGES[view.options.average]}."]


def _errors(view: View) -> list[str]:
    """Where the standard errors and the intervals of single values came from."""
    study, classic = view.study, view.options.is_classic
    if study.folds:
        count = f"{'up to ' if len(study.datasets) > 1 else ''}{study.folds:,}"
        sentences = [
            f"Values were averaged over {count} {_RESAMPLING[study.resampling]}. Standard errors "
            "came from the variance between these, corrected for the overlap of training sets "
            "(Nadeau and Bengio 2003)."
        ]
        if not (classic or study.from_results):
            sentences.append("That variance was taken to be no less than their observations imply.")
    elif study.from_results:
        return []
    elif study.groups:
        sentences = ["Standard errors treated the groups as the sampled units."]
    else:
        sentence = "Standard errors came from each observation's influence on the estimate"
        if study.clusters:
            sentence += f", summed within {study.clusters:,} clusters"
            if any(metric.curve for metric in view.metrics):
                sentence += " (Obuchowski 1997)"
        elif named := _with_named_variance(view):
            sentence += f", which is {joined([metric.classic_sentence for metric in named])}"
        sentences = [f"{sentence}."]
    if _has_replicates(view):
        replicates = plural(view.noun("replicate"))
        rows = plural(view.noun("row").replace("row", "observation"))
        sentence = (
            f"Values were averaged over {replicates}, and both {rows} and {replicates} were "
            "treated as random (Obuchowski and Rockette 1995; Hillis 2007)"
        )
        if view.has_pairs:
            pairing = "paired" if study.paired_replicates else "not paired"
            sentence += f", with {replicates} {pairing} between {plural(view.noun('model'))}"
        sentences.append(f"{sentence}.")
    if study.imputations:
        sentences.append(
            f"Results on {study.imputations:,} imputations were combined by Rubin's rules "
            "(Barnard and Rubin 1999)."
        )
    if classic or study.from_results:
        distribution = (
            "t" if study.folds or study.imputations or _has_replicates(view) else "normal"
        )
        return [*sentences, f"Intervals used the {distribution} distribution."]
    kinds = by_answer(range(len(view.metrics)), lambda metric: _interval(view.metrics[metric]))
    if len(kinds) > 1:
        kinds = {f"{kind} for {on_metrics(view, own)}": own for kind, own in kinds.items()}
    return [*sentences, f"Single values were given {'; '.join(kinds)}."]


def _interval(metric: Metric) -> str:
    if isinstance(metric.rule, ShareRule):
        return "score intervals of Wilson's type (Wilson 1927)"
    if isinstance(metric.rule, RatioRule):
        return "t intervals on the log scale"
    return "score intervals that allow for skewness"


def _with_named_variance(view: View) -> list[Metric]:
    """The metrics whose variance is just that of a well-known paper."""
    study = view.study
    other_design = study.folds or study.groups or study.clusters or study.weighted
    if not view.options.is_classic or other_design or study.from_results:
        return []
    return [metric for metric in view.metrics if metric.classic_sentence]


def _pooling(views: Views) -> list[str]:
    study, noun = views.main.study, views.main.dataset
    if not views.main.results.is_pooled:
        return [f"Each {views.main.dataset} was analysed on its own."] if study.datasets else []
    prediction = f"A prediction interval gives the range for a new {noun} (Higgins et al. 2009)."
    if study.from_results and not study.folds:
        return ["Data sets were averaged with equal weights and t intervals.", prediction]
    how = "weights based on their sizes and a robust variance (Bell and McCaffrey 2002)"
    if views.main.options.is_classic:
        how = "restricted maximum likelihood and t intervals (Hartung and Knapp 2001)"
    return [f"The {plural(noun)} were pooled in a random-effects model, with {how}.", prediction]


def _tests(view: View, gate: Gate | None) -> list[str]:
    noun, reference = view.noun("model"), view.options.reference
    if view.reference is not None:
        reference = view.models[view.reference]
        compared = f"Each other {noun} was compared with {reference}"
    elif view.by_leader:
        compared = f"Each {noun} was compared with the leading one"
    else:
        compared = f"The {plural(noun)} were compared in pairs"
    if view.options.is_classic or view.study.from_results:
        sentences = [f"{compared} by two-sided paired tests."]
    else:
        sentences = [
            f"{compared} by an extension of Tango's score test for paired data (Tango 1998), which "
            "gives both the two-sided p-value of a difference and, by inversion, its interval."
        ]
    sentences += _adjustment(view)
    if view.marks_best:
        sentences.append(
            f"The leading {noun} was also given a simultaneous interval (Šidák 1967), which allows "
            "for its having been selected."
        )
    if margins := [
        f"{view.margin(m):g} in {view.titles[m]}" for m in view.ranked if view.margin(m)
    ]:
        sentences.append(
            f"The margin was {in_words(margins)}. Two {plural(noun)} were called equivalent if "
            "they did not differ significantly and the interval of their difference lay within "
            "the margin on both sides."
        )
        if reference is not None:
            sentences.append(
                f"One was non-inferior to {reference} if that interval excluded a loss as large as "
                f"the margin, which is a one-sided test at {percent(round(view.alpha / 2, 12))}."
            )
    if gate is not None:
        kind = "superiority" if gate.requirement == "better" else "non-inferiority"
        sentences.append(
            f"The requirement was {kind} on every measure that was compared, in a sample so large "
            "that errors too rare to have appeared in it could not undo that (Hanley and "
            "Lippman-Hand 1983)."
        )
    return sentences


def _adjustment(view: View) -> list[str]:
    if view.by_leader and view.options.adjust != "none":
        return [
            "P-values, but not intervals, allowed for multiple comparisons with the best "
            "(Hsu 1984)."
        ]
    # Pairs that are identical, or too thin to test, do not count.
    gaps = view.gaps
    family = (gaps.place * len(view.metrics) + gaps.metric)[gaps.table["p_adjusted"].notna()]
    sizes = np.unique(family, return_counts=True)[1]
    if sizes.max(initial=0) < 2:
        return []
    pairs = f"the {sizes[0]:,} pairs tested"
    if sizes.min() < sizes.max():
        pairs = f"the pairs tested (at most {sizes.max():,})"
    if len(view.ranked) > 1:
        pairs += " on each measure"
    if view.options.adjust == "none":
        return [f"P-values were not adjusted for {pairs}."]
    method = _ADJUSTMENTS[view.options.adjust]
    return [f"P-values, but not intervals, were adjusted by {method} for {pairs}."]
