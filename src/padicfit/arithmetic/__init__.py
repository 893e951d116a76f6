"""Exact numbers and their p-adic size."""
