"""The Cox model on arrays."""

from cutzoo.survival.cox.model import (
    CoxFit,
    RiskSets,
    fit_cox,
    profile_limits,
    risk_sets,
    standardise,
)

__all__ = ["CoxFit", "RiskSets", "fit_cox", "profile_limits", "risk_sets", "standardise"]
