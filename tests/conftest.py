"""Settings and fixtures that test files share."""

from pathlib import Path

import pytest
from coded_texts import LIST, TEXTS
from hypothesis import HealthCheck, settings

from padicfit import Taxonomy

# Hypothesis draws the same cases on every run, or new ones with ``--hypothesis-profile fresh``.
settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile("fresh", settings.get_profile("quick"), derandomize=False, print_blob=True)
settings.load_profile("quick")


@pytest.fixture
def jobs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("list.csv").write_text(LIST)
    Path("texts.csv").write_text("text\n" + "\n".join(TEXTS))
    return Taxonomy.read("list.csv")
