"""The errors that say where the trouble is, and the warning that a fit falls short."""

import warnings


class CellError(ValueError):
    """A bad value in one of a model's arguments. It keeps its place, so that a command can name the line."""

    def __init__(self, argument: str, row: int, problem: str, column: str | int | None = None) -> None:
        super().__init__(argument, row, problem, column)
        self.argument, self.row, self.problem, self.column = argument, row, problem, column

    def __str__(self) -> str:
        column = "" if self.column is None else f", column {self.column!r}"
        return f"{self.argument}, row {self.row}{column}: {self.problem}"


class SeveralSheetsError(ValueError):
    """Any of some sheets of a workbook may be the one that is meant."""

    def __init__(self, source: str, titles: list[str]) -> None:
        super().__init__(source, titles)
        self.source, self.titles = source, titles

    def __str__(self) -> str:
        return f"{self.source} has the sheets {self.titles}; choose one with --sheet"


def warn(message: str, category: str = "ConvergenceWarning") -> None:
    """Warn by one of scikit-learn's categories."""
    from sklearn import exceptions  # It is slow to load.

    warnings.warn(message, getattr(exceptions, category), stacklevel=4)
