"""The errors that ragwhy raises on purpose. The command line prints their message and exits 2."""

from ragwhy.core.secrets import public


class RagwhyError(Exception):
    """A problem that the user can fix; the message says how."""

    def __str__(self) -> str:
        return public(super().__str__())  # Secrets are masked here, since a caller of the API may log the error.


class InputError(RagwhyError):
    """A file cannot be read as a run or a golden set."""


class SettingsError(RagwhyError):
    """A flag, environment variable or config key is unknown or has a bad value."""


class CannotCompare(RagwhyError):
    """The runs were read, but no honest verdict can be drawn from them."""


class TargetError(RagwhyError):
    """A live pipeline cannot be loaded, is plainly down, or refuses its token."""


class EvaluatorError(RagwhyError):
    """A judged evaluator cannot run, or could not finish."""
