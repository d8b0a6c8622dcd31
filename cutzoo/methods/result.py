"""What every result does in the same way: print, plot, save and load."""

from typing import TYPE_CHECKING, Any, ClassVar

from cutzoo.data.cohort import Cohort
from cutzoo.files import PathLike
from cutzoo.methods.printout import Printout


class Result:
    """A result is a `@record` with a `cohort` field, a `printout` and a module of plots."""

    plots: ClassVar[str]  # the name of its module in present/plots

    if TYPE_CHECKING:
        cohort: Cohort

    def printout(self) -> Printout:
        raise NotImplementedError

    def methods_paragraph(self) -> str:
        """What was done, in sentences for a paper."""
        raise NotImplementedError

    @property
    def n_rows(self) -> int:
        return self.cohort.n_rows

    @property
    def n_events(self) -> int:
        return self.cohort.n_events

    @property
    def excluded(self) -> dict[str, int]:
        """How many rows were left out, by reason."""
        return dict(self.cohort.excluded)

    def plot(self, kind: str | None = None, ax: Any = None, **options: Any) -> Any:
        """Draw the main figure, or the one named, on `ax` or a new figure; return the axes."""
        from cutzoo.present.plots import draw

        return draw(self, kind, ax, **options)

    def save(self, path: PathLike) -> None:
        """Write one netCDF file for `load_fit`. It holds the analysed patient rows."""
        from cutzoo.posterior.storage import save_record

        save_record(self, path)

    def __repr__(self) -> str:
        return self.printout().to_text()

    def _repr_html_(self) -> str:
        return self.printout().to_html()
