"""Models that are linear in their coefficients: affine, polynomial and neighbour-wise."""
