"""The result of `optimal_partition`."""

from dataclasses import field, replace
from functools import cached_property
from typing import ClassVar

import numpy as np
import pandas as pd

from cutzoo.arrays import Floats, Ints
from cutzoo.data.cohort import Cohort
from cutzoo.data.rules import Rule, classify, numbered
from cutzoo.errors import DataError
from cutzoo.methods.partition import tables
from cutzoo.methods.partition.model import Contrast, contrasts_of, rules_at, step_model
from cutzoo.methods.partition.wording import describe_methods, describe_partition
from cutzoo.methods.printout import Printout
from cutzoo.methods.result import Result
from cutzoo.records import record
from cutzoo.survival.cox import CoxFit
from cutzoo.survival.cox.residuals import proportionality_test
from cutzoo.survival.search.criteria import CRITERIA, Criterion
from cutzoo.survival.search.markers import cut_values, fewest_rows, is_allowed, per_cut
from cutzoo.survival.search.steps import fit_candidates

PROFILE_ROW_FITS = 30_000_000
FEWEST_PROFILE_POINTS = 300


@record
class Partition(Result):
    """The best partition of a Cox model, with inference that allows for the search.

    Attributes
    ----------
    log_likelihood
        The log partial likelihood at the partition; stratified by it if the groups are strata.
    p_value
        Adjusted for the search; NaN with ``permutations=0``.
    """

    plots: ClassVar[str] = "partition"
    likelihood_kind: ClassVar[str] = "partial"

    cohort: Cohort
    role: str
    criterion: str
    ties: str
    min_share: float
    smooth: bool
    permutations: int
    seed: int
    positions: Ints  # of the cuts, among each marker's gaps
    cut_limits: Floats
    effect_table: pd.DataFrame
    log_likelihood: float
    p_value: float
    bootstrap_cuts: Floats
    beyond: tables.EvidenceBeyond | None
    comparisons: dict[str, pd.DataFrame] = field(default_factory=dict)

    @cached_property
    def search(self) -> Criterion:
        fewest = fewest_rows(self.n_rows, self.min_share)
        return CRITERIA[self.role][self.criterion](step_model(self.cohort, self.ties), fewest)

    @cached_property
    def refit(self) -> CoxFit:
        """The ordinary Cox model at the partition, as if it had been chosen beforehand."""
        return self.search.fit(self.positions)

    @cached_property
    def rules(self) -> tuple[Rule, ...]:
        return rules_at(self.cohort, self.search.model, self.positions)

    @cached_property
    def contrasts(self) -> list[Contrast]:
        return contrasts_of(self.cohort, self.search.model, self.rules, self.role)

    @property
    def cut_names(self) -> list[str]:
        return [name for cut in self.cohort.design.cuts for name in numbered(cut.column, cut.n)]

    def cutpoints(self) -> pd.DataFrame:
        """Each cut, midway between two neighbouring values, and its 95% interval."""
        cuts = np.column_stack(
            [cut_values(self.search.model.markers, self.positions), self.cut_limits]
        )
        columns = pd.Index(["estimate", "lower", "upper"], name="cut")
        return pd.DataFrame(cuts, self.cut_names, columns)

    def effects(self) -> pd.DataFrame:
        """Hazard ratios corrected for the search, with 95% limits, beside the apparent ones."""
        return self.effect_table.copy()

    def treatment_effects(self) -> pd.DataFrame:
        """For ``cut(x) * trt``, the rows of `effects` that are the treatment's in each group."""
        return self.effects().loc[[each.is_treatment_in_group for each in self.contrasts]]

    def bootstrap_cutpoints(self) -> pd.DataFrame:
        """The cuts found in each resample; NaN where one allowed no partition."""
        return pd.DataFrame(self.bootstrap_cuts, columns=self.cut_names, copy=True)

    def classify(self, data: pd.DataFrame) -> pd.DataFrame:
        """Each row's group under each marker's rule."""
        return classify(self.rules, data)

    def grouping(self) -> tuple[Ints, list[str]]:
        """Each analysed row's group, with several markers crossed, and the groups' labels."""
        group, labels = np.zeros(self.n_rows, np.int64), [""]
        for rule in self.rules:
            group = group * len(rule.labels) + rule.group(self.cohort.table[rule.column])
            labels = [f"{a}, {b}" if a else b for a in labels for b in rule.labels]
        return group, labels

    def groups(self) -> pd.DataFrame:
        """Rows and events in each group."""
        group, labels = self.grouping()
        counts = {
            "rows": np.bincount(group, minlength=len(labels)),
            "events": np.bincount(group[self.cohort.outcome.event], minlength=len(labels)),
        }
        return pd.DataFrame(counts, pd.Index(labels, name="group"))

    def proportionality(self) -> pd.DataFrame:
        """The Schoenfeld test of proportional hazards at the partition: by term, then overall."""
        design, model = self.cohort.design, self.search.model
        names = list(design.names)
        if self.role == "covariate":
            for _, marker, modifier in model.terms:
                cut = design.cuts[marker]
                suffix = "" if modifier is None else f":{design.treatment_of(cut)}"
                names.append(design.name_of(cut) + suffix)
        terms = {name: np.flatnonzero(np.array(names) == name) for name in names}
        test = proportionality_test(self.refit, list(terms.values()))
        return pd.DataFrame(test._asdict(), [*terms, "all terms"]).iloc[: len(terms) + bool(terms)]

    def profile(self, cut: str | None = None) -> pd.DataFrame:
        """The criterion along one cut, with any others held at their estimates.

        It is computed now, at every allowed gap, or at an even selection in a large cohort.

        Parameters
        ----------
        cut
            A name from `cutpoints`; by default the first.

        Returns
        -------
        pandas.DataFrame
            Indexed by the cut: `criterion` (greater is better); for a single cut `smoothed`; and
            each interaction's apparent log ratio of hazard ratios, with its standard error.
        """
        names, search = self.cut_names, self.search
        if cut is not None and cut not in names:
            raise DataError(f"There is no cut {cut!r}. Choose from {', '.join(map(repr, names))}.")
        index = names.index(cut) if cut else 0
        gaps = per_cut(search.model.markers)[index]
        most = max(
            FEWEST_PROFILE_POINTS, PROFILE_ROW_FITS // self.n_rows // search.model.n_coefficients
        )
        along = np.union1d(gaps.spread_positions(search.fewest, most), self.positions[index])
        candidates = np.tile(self.positions, (len(along), 1))
        candidates[:, index] = along
        candidates = candidates[is_allowed(search.model.markers, candidates, search.fewest)]

        columns = {"criterion": search.profile(candidates)}
        if len(names) == 1:
            rows = np.searchsorted(gaps.open_positions(search.fewest), candidates[:, 0])
            columns["smoothed"] = search.smoothed_profile()[rows]
        if interactions := [each for each in self.contrasts if each.is_interaction]:
            fits = fit_candidates(
                search.model, candidates, np.array([e.weights for e in interactions])
            )
            for each, coef, variance in zip(
                interactions, fits.estimates.T, fits.variances.T, strict=True
            ):
                columns[f"coef[{each.name}]"] = np.where(np.isfinite(variance), coef, np.nan)
                columns[f"se[{each.name}]"] = np.sqrt(variance)
        return pd.DataFrame(columns, pd.Index(gaps.cuts[candidates[:, index]], name=names[index]))

    def comparators(self) -> pd.DataFrame:
        """The same model cut by equal width, quantiles, Q1/Q3 and k-means, beside the optimum.

        The optimum's AIC does not pay for its search, so it flatters it.
        """
        return tables.comparator_table(self.cohort, self.search, self.positions)

    def number_of_groups(self, most: int = 4) -> pd.DataFrame:
        """How many groups the data support, from one to `most`, with the search paid for.

        Each Bayes factor averages over all partitions into that many groups. `chosen` marks the
        fewest groups whose factor is at least a third of the greatest.
        """
        default = next(iter(CRITERIA[self.role].values()))
        search = default(self.search.model, self.search.fewest)
        return tables.group_count_table(self.cohort, search, most)

    def with_comparisons(self) -> "Partition":
        """This result, with `comparators` and `number_of_groups` in its printout and report."""
        comparisons = {"comparators": self.comparators()}
        if len(self.rules) == 1:
            comparisons["number_of_groups"] = self.number_of_groups()
        return replace(self, comparisons=comparisons)

    def printout(self) -> Printout:
        return describe_partition(self)

    def methods_paragraph(self) -> str:
        return describe_methods(self)
