"""Former names, until their users have switched to ``labels``."""

from padicfit.taxonomy.labels import is_reading, reading_of, target_column  # noqa: F401
