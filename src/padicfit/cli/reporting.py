"""These have moved."""

from padicfit.cli.output import print_report, write_report

__all__ = ["print_report", "write_report"]
