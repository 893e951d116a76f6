"""Fits on a sparse design, which is never made dense as a whole."""
