"""One engine for every model that is linear in its weights."""
