"""Exact rules from labels to labels, behind ``TaxonomyRegressor``."""
