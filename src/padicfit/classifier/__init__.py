"""Predict a node of a taxonomy from text, codes, tags and numbers, and say how sure the prediction is.

Columns become sparse features (``features``, ``words``, ``scale``) and perhaps vectors (``encoder``). The
list's names and the table's rows are the ``examples`` that each source of ``evidence`` learns from. For a new
row the sources propose a ``shortlist`` of classes and describe each. Weights that are fitted on held-out rows
turn that into chances (``blend``, ``training``), whose p-adic medoid is the prediction (``decision``).
"""
