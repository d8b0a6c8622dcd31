"""Several lifetime families fitted to the same rows, and ranked."""

from functools import cached_property
from typing import ClassVar

import pandas as pd

from cutzoo.data.cohort import Cohort
from cutzoo.errors import DataError
from cutzoo.methods.lifetime.fit import LifetimeFit
from cutzoo.methods.lifetime.mle import LifetimeMLE
from cutzoo.methods.printout import Printout, Table
from cutzoo.methods.result import Result
from cutzoo.posterior.comparison import Comparison, rank_fits
from cutzoo.records import record

CRITERIA = ("elpd_loo", "waic", "dic", "aic", "bic")


class CriteriaTable(Table):
    """Criteria are large numbers with small differences, so they keep their decimals."""

    def rounded(self) -> pd.DataFrame:
        return self.frame.map("{:.2f}".format)


@record
class LifetimeRanking(Result):
    """The fits of several families. ``ranking["ew"]`` is one of them, and `best` the first."""

    cohort: Cohort
    fits: dict[str, LifetimeFit | LifetimeMLE]

    plots: ClassVar[str] = "lifetime_ranking"

    def __getitem__(self, family: str) -> LifetimeFit | LifetimeMLE:
        if family not in self.fits:
            raise DataError(f"The families fitted were {', '.join(self.fits)}, not {family!r}.")
        return self.fits[family]

    @cached_property
    def _table(self) -> Comparison:
        return rank_fits(self.fits)

    def summary(self) -> Comparison:
        """The table of `compare`, best first: by LOO for posteriors, and otherwise by AIC."""
        return self._table

    def ranks(self) -> pd.DataFrame:
        """Each family's place under each criterion; 1 is best."""
        table = pd.DataFrame(self._table)
        places = {
            name: table[name].rank(method="min", ascending=name != "elpd_loo", na_option="bottom")
            for name in CRITERIA
            if name in table
        }
        return pd.DataFrame(places).astype(int)

    @property
    def best(self) -> LifetimeFit | LifetimeMLE:
        return self.fits[self._table.index[0]]

    def printout(self) -> Printout:
        table = pd.DataFrame(self._table)
        shown = table.filter(["elpd_loo", "elpd_diff", "se_diff", "log_likelihood", *CRITERIA[1:]])
        blocks = (
            self.cohort.describe(),
            self._table.conclusion(),
            CriteriaTable("comparison", "The families, best first.", shown),
            Table("ranks", "Each family's place under each criterion.", self.ranks()),
        )
        title = f"Lifetime families compared: {self.cohort.formula}"
        return Printout(title, self._table.alerts, blocks)

    def methods_paragraph(self) -> str:
        titles = ", ".join(fit.model.title for fit in self.fits.values())
        criterion = "leave-one-out cross-validation" if "elpd_loo" in self._table else "AIC"
        return (
            f"These distributions were fitted to the same rows and ranked by {criterion}: "
            f"{titles}. The first was the {self.best.model.title}. {self.best.methods_paragraph()}"
        )
