"""Exact k-medoids clustering of p-adic numbers, or of the labels of a hierarchy."""
