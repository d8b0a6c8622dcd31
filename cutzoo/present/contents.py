"""What reports and exports read from any result."""

import platform
from importlib.metadata import version
from typing import Any

import pandas as pd

from cutzoo import __version__
from cutzoo.errors import DataError
from cutzoo.methods.printout import Printout, Table
from cutzoo.posterior.comparison import Comparison

LIBRARIES = ("numpy", "scipy", "pandas", "numba", "arviz-stats", "matplotlib")
SUMMARY_CAPTION = "Every parameter's posterior, with its effective sample sizes and R-hat."


class _CriteriaTable(Table):
    def rounded(self) -> pd.DataFrame:
        # Criteria are large numbers whose small differences matter.
        floats = self.frame.select_dtypes(float)
        shown = self.frame.assign(**floats.map("{:.2f}".format).where(floats.notna(), ""))
        return shown.astype(str)


def printout_of(result: Any) -> Printout:
    if isinstance(result, Comparison):
        table = _CriteriaTable("comparison", "The fits, best first.", pd.DataFrame(result))
        title = f"Comparison of fits: {result.cohort.formula.response}"
        blocks = (result.cohort.describe(), result.conclusion(), table)
        return Printout(title, result.alerts, blocks)
    if not hasattr(type(result), "printout"):
        raise DataError(
            f"A {type(result).__name__} is not a cutzoo result. Pass what a method returned, "
            "before selecting rows or columns from it."
        )
    return result.printout()


def member(result: Any, name: str) -> Any:
    """A result's attribute or None, where a DataFrame's columns do not count as attributes."""
    found = hasattr(type(result), name) or name in vars(result)
    return getattr(result, name) if found else None


def methods_of(result: Any) -> str | None:
    paragraph = member(result, "methods_paragraph")
    return paragraph() if paragraph else None


def posterior_summary(result: Any) -> Table | None:
    if member(result, "idata") is None or member(result, "summary") is None:
        return None
    return Table("summary", SUMMARY_CAPTION, result.summary())


def versions(result: Any) -> dict[str, str]:
    """The software at hand; a posterior also names the versions that drew it."""
    found = {"cutzoo": __version__, "Python": platform.python_version()}
    if (idata := member(result, "idata")) is not None:
        drawn = idata["posterior"].attrs
        found |= {name: str(value) for name, value in drawn.items() if name.endswith("version")}
    return found | {name: version(name) for name in LIBRARIES}
