"""Compiled kernels of the digit search. They take and return arrays; a matrix is one array row per column."""
