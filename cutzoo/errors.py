"""The errors and warnings that cutzoo raises on purpose."""


class DataError(ValueError):
    """The data, formula or options cannot be analysed. The message names the remedy."""


class SetupError(RuntimeError):
    """CmdStan could not be installed, or a Stan program could not be compiled or run."""


class DataWarning(UserWarning):
    """Rows were left out or adjusted. The result records the same facts."""
