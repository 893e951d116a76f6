"""The sources of evidence, a file each. To add one, write a subclass of ``Source`` and list it here."""

from importlib import import_module

from padicfit.classifier.evidence.source import Source

_FILES = ["linear", "centres", "names", "neighbours", "source_codes", "same_label", "frequency", "meaning"]
SOURCES: list[type[Source]] = [import_module(f"{__name__}.{file}").SOURCE for file in _FILES]
