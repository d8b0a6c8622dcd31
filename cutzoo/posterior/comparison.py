"""Rank fits of the same rows by how well they predict."""

import textwrap
import warnings
from collections.abc import Mapping
from html import escape
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import xarray as xr

from cutzoo.arrays import Floats
from cutzoo.data.cohort import Cohort
from cutzoo.errors import DataError
from cutzoo.posterior.criteria import (
    Criteria,
    count_draws,
    evaluate_criteria,
    leave_one_out_terms,
    row_blocks,
    stacking_weights,
)
from cutzoo.posterior.summary import convergence_problems

MOST_STORED_VALUES = 500_000_000
# Below this difference in elpd, its standard error is too rough to separate two models.
SMALL_DIFFERENCE = 4.0
SMALL_AIC_DIFFERENCE = 2.0
COLUMNS = [
    *("elpd_loo", "se", "elpd_diff", "se_diff", "weight", "p_loo", "max_pareto_k"),
    *("waic", "p_waic", "dic", "p_dic"),
    *("log_likelihood", "n_parameters", "aic", "aic_diff", "aic_weight", "bic", "note"),
]


class Comparison(pd.DataFrame):
    """A DataFrame with one row per fit, best first. Tables derived from it are plain.

    Attributes
    ----------
    pointwise, pareto_k
        Each row's `elpd_loo` and Pareto k, with a column for each posterior fit.
    alerts
        What makes the ranking unreliable, if anything.
    cohort
        The rows on which the fits were compared.
    """

    _metadata: ClassVar[list[str]] = ["pointwise", "pareto_k", "alerts", "cohort"]
    plots: ClassVar[str] = "comparison"
    pointwise: pd.DataFrame
    pareto_k: pd.DataFrame
    alerts: tuple[str, ...]
    cohort: Cohort

    @property
    def ranked_by(self) -> str:
        """``"elpd_loo"`` when every fit has a posterior, otherwise ``"aic"``."""
        return "elpd_loo" if "elpd_loo" in self else "aic"

    def conclusion(self) -> str:
        """Which fit is best, and which others the data cannot tell from it."""
        if self.ranked_by == "elpd_loo":
            close = -self["elpd_diff"] < np.maximum(SMALL_DIFFERENCE, 2 * self["se_diff"])
            scale = "Higher elpd_loo is better; lower waic and dic are better."
            margin = f"{SMALL_DIFFERENCE:g} in elpd_loo or two standard errors"
        else:
            close = self["aic_diff"] < SMALL_AIC_DIFFERENCE
            scale = "Lower aic and bic are better."
            margin = f"{SMALL_AIC_DIFFERENCE:g} in aic"
        best, *rivals = map(str, self.index[close])
        if rivals:
            return (
                f"The best is {best}, but the data cannot tell it from {' or '.join(rivals)}: it "
                f"leads by less than {margin}. {scale}"
            )
        return f"The best is {best}, by a clear margin. {scale}" if len(self) > 1 else scale

    def methods_paragraph(self) -> str:
        """What was done, in sentences for a paper."""
        criterion = (
            "leave-one-out cross-validation with Pareto-smoothed importance sampling, with WAIC "
            "and DIC beside it"
            if self.ranked_by == "elpd_loo"
            else "AIC, with BIC beside it"
        )
        return (
            f"The models ({', '.join(map(str, self.index))}) were fitted to the same "
            f"{self.cohort.n_rows:,} rows and ranked by {criterion}."
        )

    def plot(self, kind: str | None = None, ax: Any = None, **options: Any) -> Any:
        """Draw the ranking, or with ``kind="pareto_k"`` its reliability; return the axes."""
        from cutzoo.present.plots import draw

        return draw(self, kind, ax, **options)

    def __repr__(self) -> str:
        sentences = [*(f"WARNING: {alert}" for alert in self.alerts), self.conclusion()]
        table = pd.DataFrame(self).rename_axis(None).round(2).to_string(line_width=100, na_rep="")
        return "\n\n".join([*(textwrap.fill(sentence, 100) for sentence in sentences), table])

    def _repr_html_(self) -> str:
        alerts = "".join(f"<p><b>Warning:</b> {escape(alert)}</p>" for alert in self.alerts)
        table = pd.DataFrame(self).round(2).to_html(border=0, na_rep="")
        page = f"{alerts}<p>{escape(self.conclusion())}</p>{table}"
        return f'<div class="tex2jax_ignore mathjax_ignore">{page}</div>'


def compare(fits: Mapping[str, Any]) -> Comparison:
    """Rank fits of the same rows, best first.

    Posterior fits are ranked by PSIS-LOO, beside WAIC and DIC. Maximum-likelihood fits are ranked
    by AIC, beside BIC. A warning says when the ranking cannot be trusted.

    Parameters
    ----------
    fits
        Results by name, such as ``{"step": step_fit, "linear": linear_fit}``.

    Returns
    -------
    Comparison
        A DataFrame. Higher `elpd_loo` is better, and `elpd_diff` (with its standard error
        `se_diff`) is each fit's less the best one's. `weight` is the stacking weight. `waic`,
        `dic`, `aic` and `bic` are on the deviance scale, where lower is better. `p_loo`, `p_waic`
        and `p_dic` are effective numbers of parameters.

    Raises
    ------
    DataError
        If the fits differ in their rows or outcome, or one has no full likelihood.
    """
    comparison = rank_fits(fits)
    for alert in comparison.alerts:
        warnings.warn(alert, stacklevel=2)
    return comparison


def rank_fits(fits: Mapping[str, Any]) -> Comparison:
    """`compare` without its warnings, for a method that shows the `alerts` itself."""
    _check_comparable(fits)
    cohort = next(iter(fits.values())).cohort
    by_loo = all(map(_has_posterior, fits.values()))
    criteria = {name: evaluate_criteria(fit, name) for name, fit in fits.items() if by_loo}
    maxima = dict(fits) if all(map(_has_maximum, fits.values())) else {}
    table = pd.concat([_posterior_table(criteria), _maximum_table(maxima, cohort.n_rows)], axis=1)
    table = table.sort_values("elpd_loo" if by_loo else "aic", ascending=not by_loo, kind="stable")

    doubts = {name: _doubts(fits[name], criteria.get(name)) for name in table.index}
    if any(doubts.values()):
        table["note"] = ["; ".join(doubts[name]) for name in table.index]
    comparison = Comparison(table.filter(COLUMNS).rename_axis("model"))
    ranked = {name: criteria[name] for name in table.index if name in criteria}
    rows = pd.Index(cohort.rows, name="row")
    comparison.pointwise = pd.DataFrame({name: c.elpd_loo for name, c in ranked.items()}, rows)
    comparison.pareto_k = pd.DataFrame({name: c.pareto_k for name, c in ranked.items()}, rows)
    comparison.cohort = cohort
    comparison.alerts = tuple(
        f"The rank of '{name}' is uncertain: {'; '.join(found)}."
        for name, found in doubts.items()
        if found
    )
    return comparison


def with_log_likelihood(fit: Any) -> xr.DataTree:
    """A copy of `fit.idata` with a `log_likelihood` group, for ArviZ's own `loo`.

    Parameters
    ----------
    fit
        A posterior fit. Where it has unknown cuts they are summed out, as in `compare`.

    Returns
    -------
    xarray.DataTree
        Its variable `outcome` takes 8 bytes for each draw and row.
    """
    if not _has_posterior(fit):
        raise DataError(f"A {type(fit).__name__} has no posterior draws of its likelihood.")
    shape = (count_draws(fit.idata), fit.cohort.n_rows)
    if shape[0] * shape[1] > MOST_STORED_VALUES:
        raise DataError(
            f"{shape[0]:,} draws of {shape[1]:,} rows exceed the limit of "
            f"{MOST_STORED_VALUES:,} stored values. compare() stores none, and has no such limit."
        )
    values = np.empty(shape)
    for rows in row_blocks(fit):
        values[:, rows] = leave_one_out_terms(fit)(rows)
    posterior = fit.idata["posterior"]
    by_chain = values.reshape(posterior.sizes["chain"], posterior.sizes["draw"], -1)
    tree = fit.idata.copy()
    tree["log_likelihood"] = xr.Dataset(
        {"outcome": (("chain", "draw", "row"), by_chain)},
        {"chain": posterior["chain"], "draw": posterior["draw"], "row": fit.cohort.rows},
    )
    return tree


def _has_posterior(fit: Any) -> bool:
    return getattr(fit, "idata", None) is not None and hasattr(fit, "pointwise_log_likelihood")


def _has_maximum(fit: Any) -> bool:
    return hasattr(fit, "n_parameters") and hasattr(fit, "log_likelihood")


def _check_comparable(fits: Mapping[str, Any]) -> None:
    if not isinstance(fits, Mapping) or not fits:
        raise DataError('Give the fits by name, as in compare({"step": fit, "linear": other}).')
    for name, fit in fits.items():
        if getattr(fit, "likelihood_kind", "full") == "partial":
            raise DataError(
                f"'{name}' comes from a Cox model, whose partial likelihood leaves out the "
                "baseline hazard and cannot be compared with a full likelihood, nor pay for a "
                'search. fit_cutpoints(..., family="piecewise") is its counterpart that can.'
            )
        if getattr(fit, "prior_only", False):
            raise DataError(f"'{name}' was drawn from the prior alone, so it predicts nothing.")
        if not (_has_posterior(fit) or _has_maximum(fit)):
            raise DataError(f"'{name}' is a {type(fit).__name__}, not a fit with a likelihood.")
    (first_name, first), *others = fits.items()
    for name, fit in others:
        if difference := _difference(first.cohort, fit.cohort):
            raise DataError(f"'{first_name}' and '{name}' cannot be compared: {difference}")
    only_posterior = [name for name, fit in fits.items() if not _has_maximum(fit)]
    only_maximum = [name for name, fit in fits.items() if not _has_posterior(fit)]
    if only_posterior and only_maximum:
        raise DataError(
            f"'{only_posterior[0]}' is a posterior and '{only_maximum[0]}' a maximum-likelihood "
            "fit, so they share no criterion. Fit both in the same way."
        )


def _difference(first: Cohort, second: Cohort) -> str | None:
    ends = ("entry", "left", "right")
    if all(np.array_equal(getattr(first.outcome, e), getattr(second.outcome, e)) for e in ends):
        return None
    if np.array_equal(first.rows, second.rows):
        return (
            "their rows have different times or events. Fit both to the same rows, in the same "
            "order, with the same outcome and unit of time."
        )
    return (
        f"they were fitted to different rows. The first: {first.describe()} The second: "
        f"{second.describe()} Fit both to the rows that are complete for both."
    )


def _posterior_table(criteria: dict[str, Criteria]) -> pd.DataFrame:
    if not criteria:
        return pd.DataFrame()
    elpd = np.column_stack([each.elpd_loo for each in criteria.values()])
    difference = elpd - elpd[:, [elpd.sum(axis=0).argmax()]]
    rows = [
        {
            "p_loo": (each.lppd - each.elpd_loo).sum(),
            "max_pareto_k": pd.Series(each.pareto_k).max(),
            "waic": -2 * (each.lppd - each.p_waic).sum(),
            "p_waic": each.p_waic.sum(),
            "dic": -2 * each.mean_log_likelihood + each.p_dic,
            "p_dic": each.p_dic,
        }
        for each in criteria.values()
    ]
    return pd.DataFrame(rows, index=list(criteria)).assign(
        elpd_loo=elpd.sum(axis=0),
        se=_error_of_sum(elpd),
        elpd_diff=difference.sum(axis=0),
        se_diff=_error_of_sum(difference),
        weight=stacking_weights(elpd),
    )


def _error_of_sum(values: Floats) -> Floats:
    return np.sqrt(len(values) * values.var(axis=0, ddof=1))


def _maximum_table(fits: dict[str, Any], n_rows: int) -> pd.DataFrame:
    if not fits:
        return pd.DataFrame()
    log_likelihood = pd.Series({name: fit.log_likelihood for name, fit in fits.items()})
    n_parameters = pd.Series({name: fit.n_parameters for name, fit in fits.items()})
    aic = 2 * n_parameters - 2 * log_likelihood
    support = np.exp((aic.min() - aic) / 2)
    return pd.DataFrame(
        {
            "log_likelihood": log_likelihood,
            "n_parameters": n_parameters,
            "aic": aic,
            "aic_diff": aic - aic.min(),
            "aic_weight": support / support.sum(),
            "bic": np.log(n_rows) * n_parameters - 2 * log_likelihood,
        }
    )


def _doubts(fit: Any, criteria: Criteria | None) -> list[str]:
    doubts = [note] if (note := getattr(fit, "comparison_note", "")) else []
    if criteria is None:
        return doubts
    if convergence_problems(fit.summary(), fit.idata):
        doubts.append("its posterior has NOT converged")
    if count := int((criteria.pareto_k > criteria.highest_reliable_k).sum()):
        doubts.append(
            f"Pareto k is above {criteria.highest_reliable_k:.2g} in {count:,} of its rows, so "
            "elpd_loo may be too high"
        )
    if criteria.p_dic < 0:
        doubts.append("p_dic is negative, so ignore its dic")
    return doubts
