"""The linear paper's theorems, as functions to call."""
