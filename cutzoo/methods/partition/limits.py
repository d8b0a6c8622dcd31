"""What a partition search refuses, before any long work, and how much resampling it can afford."""

import numpy as np
from joblib import effective_n_jobs

from cutzoo.data.cohort import Cohort
from cutzoo.data.design import Design
from cutzoo.data.formula import Variable
from cutzoo.errors import DataError
from cutzoo.fitting.bootstrap import FEWEST_RESAMPLES
from cutzoo.survival.gaps import Gaps
from cutzoo.survival.search.criteria import CRITERIA, Criterion
from cutzoo.survival.search.partitions import count_partitions

MOST_CUTS = 4
MOST_ARMS = 10
MOST_SEARCH_SECONDS = 300
MOST_BOOTSTRAP_SECONDS = 4 * 3_600
DEFAULT_BOOTSTRAP = 500
DEFAULT_BOOTSTRAP_SECONDS = 10


def check_terms(design: Design, role: str, criterion: str, smooth: bool) -> None:
    n_cuts = sum(cut.n for cut in design.cuts)
    if not n_cuts:
        raise DataError(
            "optimal_partition needs a marker to search, as in cut(x). A cut fixed by at= can only "
            "stand beside one; fit_cutpoints fits it alone."
        )
    if n_cuts > MOST_CUTS:
        raise DataError(f"The formula asks for {n_cuts} cuts; the limit is {MOST_CUTS} in all.")
    for treatment in filter(None, map(design.treatment_of, design.cuts)):
        if len(design.positions(treatment)) >= MOST_ARMS:
            raise DataError(
                f"The treatment '{treatment.column}' has more than {MOST_ARMS} arms. Merge some, "
                "or adjust for it with + in place of *."
            )
    if smooth and n_cuts > 1:
        raise DataError("smooth=True does not support more than one cut.")
    if criterion in ("predictive", "interaction") and design.treatment is None:
        raise DataError(f"criterion={criterion!r} needs a treatment, as in cut(x) * trt.")
    if design.crossed_cuts and (n_cuts > 2 or design.treatment is not None):
        raise DataError(
            "cut(x) * cut(y) makes four classes from one cut in each of two markers. It does not "
            "support n= above 1, a third cut() or an interaction with a treatment."
        )
    if role == "strata" or criterion == "log-rank":
        option = "role='strata'" if role == "strata" else "criterion='log-rank'"
        if design.treatment is not None:
            raise DataError(f"{option} does not support cut(x) * trt.")
        if len(design.cuts) > 1:
            raise DataError(f"{option} does not support cut() on more than one marker.")


def check_robust(cohort: Cohort, role: str, criterion: str) -> None:
    if cohort.is_working and not CRITERIA[role][criterion].is_robust:
        option = "role='strata'" if role == "strata" else f"criterion={criterion!r}"
        piece = "hazard='subdistribution'" if cohort.is_fine_gray else "cluster()"
        raise DataError(
            f"{option} does not support {piece}, which needs robust inference. Use the default "
            "role and criterion."
        )


def check_search(design: Design, search: Criterion, min_share: float, smooth: bool) -> None:
    for cut, gaps in zip(design.cuts, search.model.markers, strict=True):
        if not gaps.count(search.least):
            raise DataError(no_room(cut, gaps, search.least, min_share))
    columns = " and ".join(f"'{cut.column}'" for cut in design.cuts)
    if not search.tiers:
        raise DataError(
            f"No cuts of {columns} leave {search.least:,} rows in each of the four classes "
            f"(min_share={min_share:g}). Lower min_share, or write + in place of *."
        )
    if _seconds(search, smooth) > MOST_SEARCH_SECONDS:
        count = count_partitions(search.model.markers, search.least)
        raise DataError(
            f"This search has {count:,.0f} partitions, and would take about "
            f"{_seconds(search, smooth) / 60:,.0f} minutes; the limit is "
            f"{MOST_SEARCH_SECONDS // 60}. Round {columns} to fewer distinct values, ask for "
            "fewer cuts, narrow the range with between=, or raise min_share."
        )


def no_room(cut: Variable, gaps: Gaps, fewest: int, min_share: float) -> str:
    """Why a marker allows no partition."""
    values = gaps.values
    counts = np.unique(values, return_counts=True)[1]
    most_tied = counts.max()
    where = f" between {cut.between[0]:g} and {cut.between[1]:g}" if cut.between else ""
    tied = f", and {most_tied / len(values):.0%} share one value" if most_tied > fewest else ""
    return (
        f"Column '{cut.column}' cannot be cut{where} into {cut.n + 1} groups of at least "
        f"{fewest:,} rows (min_share={min_share:g}): its {len(values):,} rows have "
        f"{len(counts):,} distinct values{tied}. Lower min_share"
        + (", or ask for fewer cuts." if cut.n > 1 else ", or use it as a plain term.")
    )


def bootstrap_count(search: Criterion, asked: int | None, smooth: bool, n_jobs: int | None) -> int:
    """The default fills a fixed budget, but is either none or enough to show a distribution."""
    if asked is None:
        seconds = search.seconds_to_smooth() if smooth else search.seconds_to_repeat()
        affordable = int(DEFAULT_BOOTSTRAP_SECONDS / seconds)
        if 3 * affordable < FEWEST_RESAMPLES:
            return 0
        return min(max(affordable, FEWEST_RESAMPLES), DEFAULT_BOOTSTRAP)
    total = asked * _seconds(search, smooth) / effective_n_jobs(n_jobs)
    if total > MOST_BOOTSTRAP_SECONDS:
        raise DataError(
            f"bootstrap={asked:,} would take about {total / 3_600:,.0f} hours; the limit is "
            f"{MOST_BOOTSTRAP_SECONDS // 3_600}. Ask for fewer resamples, or raise n_jobs."
        )
    return int(asked)


def _seconds(search: Criterion, smooth: bool) -> float:
    return search.seconds_to_smooth() if smooth else search.seconds()
