"""Van der Put regression: models that are constant on p-adic balls."""
