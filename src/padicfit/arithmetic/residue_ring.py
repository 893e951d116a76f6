from padicfit.arithmetic.valuation import inverses, multiply_residues, residue_type

__all__ = ["inverses", "multiply_residues", "residue_type"]
