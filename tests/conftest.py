"""Hypothesis draws the same cases on every run, or new ones with ``--hypothesis-profile fresh``."""

from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile("fresh", settings.get_profile("quick"), derandomize=False, print_blob=True)
settings.load_profile("quick")
