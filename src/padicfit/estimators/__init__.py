"""The models behind the scikit-learn interface."""
