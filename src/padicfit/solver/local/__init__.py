"""Moves from one model to a better one nearby: descent, line searches and the random walk."""
