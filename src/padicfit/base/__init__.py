"""What the models share: input checks, the frozen fit, model files, scores and the estimator wrapper."""
