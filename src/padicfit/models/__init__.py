"""The models themselves. Nothing here imports scikit-learn, which takes a second to load."""
