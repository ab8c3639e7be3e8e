"""What was compared and how: the title, a few lines of background, and the methods paragraph."""

from collections.abc import Callable, Iterator
from itertools import compress
from pathlib import PurePath

import numpy as np

from aucdiff import __version__
from aucdiff.data.wording import in_words, option
from aucdiff.metrics.interval_rules import RatioRule, ShareRule
from aucdiff.metrics.metric import Metric
from aucdiff.report.document import gathered, joined, name, names, percent, several, visible
from aucdiff.report.view import View, Views
from aucdiff.report.words import cutoffs, follow_up, validation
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
    kind, subject = "Comparison", view.several(len(study.models), "model")
    if len(study.models) == 1:
        kind, subject = "Assessment", name(*study.models)
    kind = "Validation" if view.validating else "Cut-offs" if views.cutoffs else kind
    text = f"{kind} of {subject}"
    if study.outcome:
        text += f" for {name(study.outcome)}"
    paths = [PurePath(source) for source in study.sources if source != "/dev/stdin"]
    files = names(dict.fromkeys(path.name for path in paths))
    if len(paths) > _MOST_FILES_NAMED or len(files) < len(paths):
        shared = [part for part in paths[0].parent.parts if all(part in p.parts for p in paths)]
        return f"{text}, in {len(paths):,} files" + (f" from {name(shared[-1])}" if shared else "")
    return f"{text}, in {joined(files)}" if files else text


def background(views: Views) -> dict[str, str]:
    view, whole = views.main, names(views.main.study.models, _LONGEST_IN_KEY)
    shortened = [model for model in view.shown_models() if whole[model] not in view.models[model]]
    parts = {
        "Data": data(views.apart),
        "Names": "; ".join(f"{view.models[model]} is {whole[model]}" for model in shortened),
        "Input": visible(views.results.study.reading),
        "Scope": " ".join(_scope(views.apart)),
    }
    return {label: text for label, text in parts.items() if text}


def data(view: View) -> str:
    """As in: 113 rows, with 41 positives (label Poor); 10 folds."""
    study = view.study
    parts = ["a table of results" if study.from_results else view.several(study.rows, "row")]
    positives = view.count("positives")[view.places.main].sum()
    if study.classes:
        parts.append(view.several(len(study.classes), "class_name"))
    elif view.follow_up:
        parts[0] += ", with " + "; median follow-up ".join(filter(None, follow_up.counts(view)))
    elif view.noun["positive"] and not np.isnan(positives):
        parts[0] += f", with {view.several(positives, 'positive')} (label {name(study.positive)})"
    counts = {
        view.noun["dataset"]: len(study.datasets),
        "fold": study.folds,
        "cluster": study.clusters,
        "group": study.groups,
        "imputation": study.imputations,
    }
    parts += [several(count, noun) for noun, count in counts.items() if count]
    if view.most_replicates > 1:
        parts.append(_replicates(view))
    if study.weighted:
        parts.append("sampling weights")
    if study.dropped:
        parts.append(f"{several(study.dropped, 'more row')} left out")
    return f"{'; '.join(parts)}."


def _replicates(view: View) -> str:
    """As in: 5 readers; or: 10 seeds of one model and 3 of another."""
    counts, noun = [view.study.replicates[name] for name in view.study.models], view.noun["model"]
    if len(set(counts)) == 1:
        each = len(counts) > 1 and not view.study.paired_replicates
        return view.several(counts[0], "replicate") + (f" of each {noun}" if each else "")
    first, *others = view.order
    rest = [f"{counts[model]:,} of {view.models[model]}" for model in others]
    return joined([f"{view.several(counts[first], 'replicate')} of {view.models[first]}", *rest], 3)


def _scope(view: View) -> Iterator[str]:
    """Which question was answered, and which was not."""
    study, needs = view.study, {metric.needs for metric in view.metrics}
    if study.folds:
        yield "This judges training methods, as if trained afresh, and no one fitted model."
    elif study.from_results:
        yield "This judges the methods on more data sets like these."
    elif view.most_replicates > 1:
        yield f"This judges new {view.plural['replicate']} on more {view.plural['row']} like these."
    else:
        yield "This judges fitted models on more rows like these, not as if trained again."
    if study.from_results or not view.noun["positive"]:
        return
    if "probabilities" not in needs:
        reason = "a model can rank well and still give probabilities that are wrong"
        yield f"Calibration was not judged: {reason}."
    if study.clusters and not study.groups and "ranks" in needs:
        remedy = f"to rank rows only inside each one, use {option('within')}"
        yield f"Pairs of rows from different clusters count; {remedy}."


def methods_paragraph(views: Views, gate: Gate | None = None) -> tuple[str, list[str]]:
    """A paragraph for a paper, and its references."""
    view = views.apart
    sentences = [*_design(view), *_errors(view), *_pooling(views.main)]
    if views.validation is not None:
        sentences += validation.methods(views.main, views.validation)
    if views.cutoffs is not None:
        sentences += cutoffs.methods(view, views.cutoffs)
    if view.has_pairs:
        sentences += _tests(views.main, gate)
    if view.study.slices and view.results.tables.analysis is not None:
        sentences.append(
            "Each subgroup was compared with all other observations, with p-values adjusted for "
            "the number of subgroups."
        )
    sentences.append(f"Confidence intervals are two-sided, at {view.level}.")
    paragraph = visible(f"{' '.join(sentences)} The analysis used aucdiff {__version__}.")
    papers = [paper for citation, paper in PAPERS.items() if citation in paragraph]
    papers += [paper for metric in view.metrics for paper in metric.papers]
    papers += [paper for metric in _with_named_variance(view) for paper in metric.classic_papers]
    # Two sources may spell one paper differently, but not its authors and year.
    return paragraph, sorted({paper.partition(").")[0]: paper for paper in papers}.values())


def _design(view: View) -> Iterator[str]:
    study, noun = view.study, view.noun["row"].replace("row", "observation")
    by = list(dict.fromkeys(metric.sentence for metric in view.metrics))
    subject = view.several(len(study.models), "model")
    if view.most_replicates > 1:
        subject += f", with {_replicates(view)},"
    if not study.from_results:
        subject += f" on {several(study.rows, noun)}"
    if study.datasets:
        subject += f" in {view.datasets}"
    yield f"We assessed {subject} by {joined(by, len(by))}."
    events = view.count("positives")[view.places.main].sum()
    total = events + view.count("negatives")[view.places.main].sum()
    if view.follow_up:
        yield from follow_up.methods(view)
    elif sentence := view.results.outcome.methods_sentence():
        yield sentence
    elif view.noun["positive"] and not np.isnan(total):
        share = f"{events:,.0f} of the {several(total, noun)} analysed"
        yield f"The outcome occurred in {share} ({100 * events / total:.3g}%)."
    if dropped := study.dropped:
        yield f"A further {several(dropped, noun)} {'was' if dropped == 1 else 'were'} excluded."
    elif view.validating:
        yield f"No {noun} was excluded."
    if view.options.xlim is not None:
        left, right = view.options.xlim
        yield f"Areas are partial, from {left:g} to {right:g}: at most {right - left:g}."
    if (by_class := view.present[view.places.along("class_name")].any(axis=0)).any():
        # The metrics are named if others are taken over all classes at once.
        titles = joined(list(compress(view.titles, by_class)))
        each = "Each" if by_class.all() else f"For {titles}, each"
        way = "was scored on its own" if study.several_labels else "was set against the rest"
        yield f"{each} {view.noun['class_name']} {way}, and {_AVERAGES[view.options.average]}."
    if study.groups:
        given = view.options.group_weights
        ways = joined(_ways(view, lambda metric: _GROUP_WEIGHTS[given or metric.group_weights]))
        within = f"within each of {study.groups:,} groups"
        yield f"Each measure was computed {within}, and averaged {ways}."
    if study.weighted:
        yield "Observations were weighted by their sampling weights."
    if view.results.predictions is not None and (columns := names(view.results.predictions.slices)):
        yield f"The analysis was repeated in the subgroups of {joined(columns)}."


def _ways(view: View, way_of: Callable[[Metric], str]) -> list[str]:
    """Each with the metrics that it is for, unless one is for all."""
    ways = gathered(range(len(view.metrics)), lambda metric: way_of(view.metrics[metric]))
    return [f"{way} for {view.titled(own)}" if len(ways) > 1 else way for way, own in ways.items()]


def _errors(view: View) -> Iterator[str]:
    """Where the standard errors and the intervals of single values came from."""
    study, is_plain = view.study, view.options.is_classic or view.study.from_results
    if study.folds:
        count = f"{'up to ' if len(study.datasets) > 1 else ''}{study.folds:,}"
        yield (
            f"Values were averaged over {count} {_RESAMPLING[study.resampling]}. Standard errors "
            "came from the variance between these, corrected for the overlap of training sets "
            "(Nadeau and Bengio 2003)."
        )
        if not is_plain:
            yield "That variance was taken to be no less than their observations imply."
    elif study.from_results:
        return
    elif study.groups:
        yield "Standard errors treated the groups as the sampled units."
    else:
        sentence = "Standard errors came from each observation's influence on the estimate"
        if study.clusters:
            sentence += f", summed within {study.clusters:,} clusters"
            if any(metric.curve for metric in view.metrics):
                sentence += " (Obuchowski 1997)"
        elif named := _with_named_variance(view):
            sentence += f", which is {joined([metric.classic_sentence for metric in named])}"
        yield f"{sentence}."
    if view.most_replicates > 1:
        replicates = view.plural["replicate"]
        rows = view.plural["row"].replace("row", "observation")
        paired = "paired" if study.paired_replicates else "not paired"
        pairing = f", with {replicates} {paired} between {view.plural['model']}"
        yield (
            f"Values were averaged over {replicates}, and both {rows} and {replicates} were "
            "treated as random (Obuchowski and Rockette 1995; Hillis 2007)"
            f"{pairing if view.has_pairs else ''}."
        )
    if study.imputations:
        rules = "Rubin's rules (Barnard and Rubin 1999)"
        yield f"Results on {study.imputations:,} imputations were combined by {rules}."
    if is_plain:
        is_t = study.folds or study.imputations or view.most_replicates > 1
        yield f"Intervals used the {'t' if is_t else 'normal'} distribution."
    else:
        yield f"Single values were given {'; '.join(_ways(view, _interval))}."


def _interval(metric: Metric) -> str:
    if isinstance(metric.rule, ShareRule):
        return "score intervals of Wilson's type (Wilson 1927)"
    if isinstance(metric.rule, RatioRule):
        return "t intervals on the log scale"
    return "score intervals that allow for skewness"


def _with_named_variance(view: View) -> list[Metric]:
    """The metrics whose variance is just that of a well-known paper."""
    study = view.study
    is_other = study.folds or study.groups or study.clusters or study.weighted or study.from_results
    metrics = view.metrics if view.options.is_classic and not is_other else ()
    return [metric for metric in metrics if metric.classic_sentence]


def _pooling(view: View) -> Iterator[str]:
    noun = view.noun["dataset"]
    if not view.results.is_pooled:
        if view.study.datasets:
            yield f"Each {noun} was analysed on its own."
        return
    if view.study.from_results and not view.study.folds:
        yield "Data sets were averaged with equal weights and t intervals."
    else:
        how = "weights based on their sizes and a robust variance (Bell and McCaffrey 2002)"
        if view.options.is_classic:
            how = "restricted maximum likelihood and t intervals (Hartung and Knapp 2001)"
        yield f"The {view.plural['dataset']} were pooled in a random-effects model, with {how}."
    yield f"A prediction interval gives the range for a new {noun} (Higgins et al. 2009)."


def _tests(view: View, gate: Gate | None) -> Iterator[str]:
    noun, models = view.noun["model"], view.plural["model"]
    if view.reference is not None:
        compared = f"Each other {noun} was compared with {view.models[view.reference]}"
    elif view.by_leader:
        compared = f"Each {noun} was compared with the leading one"
    else:
        compared = f"The {models} were compared in pairs"
    if view.options.is_classic or view.study.from_results:
        yield f"{compared} by two-sided paired tests."
    else:
        yield (
            f"{compared} by an extension of Tango's score test for paired data (Tango 1998), which "
            "gives both the two-sided p-value of a difference and, by inversion, its interval."
        )
    yield from _adjustment(view)
    if view.marks_best:
        yield (
            f"The leading {noun} was also given a simultaneous interval (Šidák 1967), which allows "
            "for its having been selected."
        )
    if margins := [
        f"{view.margins[m]:g} in {view.titles[m]}" for m in view.ranked if view.margins[m]
    ]:
        yield (
            f"The margin was {in_words(margins)}. Two {models} were called equivalent if they did "
            "not differ significantly and the interval of their difference lay within the margin "
            "on both sides."
        )
    if margins and view.reference is not None:
        yield (
            f"One was non-inferior to {view.models[view.reference]} if that interval excluded a "
            "loss as large as the margin, which is a one-sided test at "
            f"{percent(round(view.alpha / 2, 12))}."
        )
    if gate is not None:
        kind = "superiority" if gate.requirement == "better" else "non-inferiority"
        yield (
            f"The requirement was {kind} on every measure that was compared, in a sample so large "
            "that errors too rare to have appeared in it could not undo that (Hanley and "
            "Lippman-Hand 1983)."
        )


def _adjustment(view: View) -> Iterator[str]:
    start, gaps = "P-values, but not intervals,", view.gaps
    # Pairs that are identical, or too thin to test, do not count.
    family = (gaps.place * len(view.metrics) + gaps.metric)[gaps.table["p_adjusted"].notna()]
    sizes = np.unique(family, return_counts=True)[1]
    if view.by_leader and view.options.adjust != "none":
        yield f"{start} allowed for multiple comparisons with the best (Hsu 1984)."
    elif (most := sizes.max(initial=0)) > 1:
        varies = sizes.min() < most
        pairs = f"pairs tested (at most {most:,})" if varies else f"{most:,} pairs tested"
        if len(view.ranked) > 1:
            pairs += " on each measure"
        if view.options.adjust == "none":
            yield f"P-values were not adjusted for the {pairs}."
        else:
            yield f"{start} were adjusted by {_ADJUSTMENTS[view.options.adjust]} for the {pairs}."
