"""How good is this classifier, and is the gap to that one real?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from aucdiff.errors import DataWarning, InputError

__version__ = "0.1.0"

if TYPE_CHECKING:
    from aucdiff import distributed as distributed
    from aucdiff.comparison.compare import compare as compare
    from aucdiff.comparison.fitting import covariate_jackknife as covariate_jackknife
    from aucdiff.comparison.fitting import fit_runs as fit_runs
    from aucdiff.comparison.result import Comparison as Comparison
    from aucdiff.comparison.runs import compare_runs as compare_runs
    from aucdiff.comparison.unpaired import compare_datasets as compare_datasets
    from aucdiff.data.files import read as read
    from aucdiff.data.predictions import Predictions as Predictions
    from aucdiff.data.simulate import simulate as simulate
    from aucdiff.inference.bootstrap import Bootstrap as Bootstrap
    from aucdiff.inference.bootstrap import auc_boot as auc_boot
    from aucdiff.inference.corrected_t import corrected_paired_test as corrected_paired_test
    from aucdiff.inference.delong import DeLong as DeLong
    from aucdiff.inference.delong import auc_delong as auc_delong
    from aucdiff.inference.named import auc_ci as auc_ci
    from aucdiff.inference.named import auc_diff as auc_diff
    from aucdiff.inference.planning import sample_size as sample_size
    from aucdiff.kernels.threads import set_threads as set_threads
    from aucdiff.summaries.curves import Curves as Curves
    from aucdiff.summaries.curves import curves as curves
    from aucdiff.summaries.operating import operating_points as operating_points
    from aucdiff.summaries.single import pr_auc as pr_auc
    from aucdiff.summaries.single import roc_auc as roc_auc
    from aucdiff.summaries.tables import auc as auc
    from aucdiff.summaries.tables import average_precision as average_precision
    from aucdiff.summaries.tables import pauc as pauc
    from aucdiff.summaries.tables import prbe as prbe
    from aucdiff.summaries.tables import u_statistic as u_statistic

# Names load on first use, so that importing aucdiff loads neither pandas nor numba.
_EXPORTS = {
    "comparison.compare": ["compare"],
    "comparison.fitting": ["covariate_jackknife", "fit_runs"],
    "comparison.result": ["Comparison"],
    "comparison.runs": ["compare_runs"],
    "comparison.unpaired": ["compare_datasets"],
    "data.files": ["read"],
    "data.predictions": ["Predictions"],
    "data.simulate": ["simulate"],
    "inference.bootstrap": ["Bootstrap", "auc_boot"],
    "inference.corrected_t": ["corrected_paired_test"],
    "inference.delong": ["DeLong", "auc_delong"],
    "inference.named": ["auc_ci", "auc_diff"],
    "inference.planning": ["sample_size"],
    "kernels.threads": ["set_threads"],
    "summaries.curves": ["Curves", "curves"],
    "summaries.operating": ["operating_points"],
    "summaries.single": ["pr_auc", "roc_auc"],
    "summaries.tables": ["auc", "average_precision", "pauc", "prbe", "u_statistic"],
}
_HOMES = {name: home for home, names in _EXPORTS.items() for name in names}

__all__ = ["DataWarning", "InputError"]
__all__ += list(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "distributed":
        return import_module("aucdiff.distributed")
    if name not in _HOMES:
        raise AttributeError(f"module 'aucdiff' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"aucdiff.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted([*__all__, "distributed", "__version__"])
