"""A step model's printout and methods paragraph."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from cutzoo import __version__
from cutzoo.methods.printout import Printout, Table
from cutzoo.posterior.summary import convergence_alerts, convergence_sentence
from cutzoo.survival.gaps import FEWEST_ROWS

if TYPE_CHECKING:
    from cutzoo.methods.cutpoints.fit import CutpointFit


def describe_fit(fit: "CutpointFit") -> Printout:
    summary = fit.summary()
    alerts = list(convergence_alerts(summary, fit.idata))
    if fit.prior_only:
        alerts.append("This is the prior alone: the outcome was not used.")
    else:
        alerts += [alert for cut in fit.cut_posteriors for alert in cut.alerts()]
    blocks: list[str | Table] = [f"{fit.cohort.formula}\n{fit.cohort.describe()}"]
    if fit.rules:
        blocks += [
            Table("cutpoints", "Cuts: posterior median and 95% interval", fit.cutpoints()),
            Table("groups", "Groups at those medians", fit.cohort.count_groups(fit.rules)),
        ]
    if fit.model.has_hazard_ratios:
        measure = "Hazard ratios with 95% intervals; above 1 means earlier events, which is worse"
    else:
        measure = "Time ratios with 95% intervals; below 1 means earlier events, which is worse"
    if fit.model.term_names:
        blocks.append(Table("effects", measure, fit.effects().assign(comparison=comparisons(fit))))
    if fit.cohort.design.treatment:
        caption = "The treatment's ratio within each group"
        blocks.append(Table("treatment_effects", caption, fit.treatment_effects()))
    for column in fit.model.splines:
        caption = f"The smooth effect of {column}, as a ratio against its median. {measure}"
        blocks.append(Table(f"spline_{len(blocks)}", caption, _spline_table(fit, column)))
    if fit.rules:
        blocks.append(
            "The ratios are averaged over where the cuts might be. This model assumes a step; "
            "assess_threshold asks whether there is one."
        )
    blocks.append(f"{convergence_sentence(summary, fit.idata)} Seed {fit.seed}.")
    return Printout(f"Bayesian {_kind(fit)}, {fit.model.title}", tuple(alerts), tuple(blocks))


def _kind(fit: "CutpointFit") -> str:
    return "step model" if fit.rules else "spline model" if fit.model.splines else "regression"


def comparisons(fit: "CutpointFit") -> list[str]:
    """What each row of `effects()` compares."""
    design = fit.cohort.design
    rules = dict(zip(design.cuts, fit.rules, strict=True))
    texts = design.comparisons
    for step in fit.model.steps:
        labels, columns = rules[step.cut].labels, fit.model.treatment_columns(step.cut)
        if step.treatment_column is not None:
            texts.append("interaction: a ratio of ratios")
        elif columns:
            texts.append(f"{labels[step.position + 1]} vs {labels[0]}, in the reference arm")
            for column in columns if step.position == 0 else ():
                texts[column] += f", where {labels[0]}"
        else:
            texts.append(f"{labels[step.position + 1]} vs {labels[0]}")
    return texts


def _spline_table(fit: "CutpointFit", column: str) -> pd.DataFrame:
    percents = [5, 25, 75, 95]
    values = np.percentile(fit.cohort.table[column], [*percents, 50])
    effect = fit.marker_effect(column, values)
    ratios = np.exp(np.quantile(effect[:, :-1] - effect[:, -1:], [0.5, 0.025, 0.975], axis=0))
    columns = dict(
        zip(("value", "estimate", "lower", "upper"), [values[:-1], *ratios], strict=True)
    )
    return pd.DataFrame(columns, index=[f"{percent}th percentile" for percent in percents])


def describe_methods(fit: "CutpointFit") -> str:
    model = fit.model
    form = "proportional-hazards" if model.has_hazard_ratios else "accelerated-failure-time"
    sentences = [
        f"We fitted a Bayesian {model.title} {form} model, {fit.cohort.formula}, to "
        f"{fit.n_rows:,} patients with {fit.n_events:,} events (cutzoo {__version__}, Stan)."
    ]
    if model.family == "piecewise":
        sentences.append(f"The baseline hazard had {len(model.piece_starts)} constant pieces.")
    for cut in fit.cohort.design.cuts:
        prior = f"over the marker's ranks, with at least {FEWEST_ROWS} patients in each group"
        if cut.between:
            prior = f"from {cut.between[0]:g} to {cut.between[1]:g}"
        count = "a step at an unknown cut" if cut.n == 1 else f"steps at {cut.n} unknown cuts"
        sentences.append(f"{cut.column} entered as {count}, with a uniform prior {prior}.")
    priors = "; ".join(f"{name} ~ {prior}" for name, prior in fit.priors.items())
    averaged = ", which include the uncertainty of the cuts" if fit.rules else ""
    sentences += [
        f"Priors (normal by mean and standard deviation, gamma by shape and rate) were: {priors}.",
        f"We report posterior medians with equal-tailed 95% intervals{averaged}.",
        convergence_sentence(fit.summary(), fit.idata),
    ]
    return " ".join(sentences)
