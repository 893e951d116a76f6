"""Predict a node of a taxonomy from text, codes, tags and numbers, and say how sure the prediction is.

Columns become sparse features (``columns``, ``encoding``, ``words``). For each row a few classes are
shortlisted, and several kinds of evidence are gathered for them (``evidence``, ``margins``). A few dozen
weights, fitted on held-out rows, turn the evidence into chances (``blend``, ``training``). The prediction is
the p-adic medoid of those chances (``targets``).
"""
