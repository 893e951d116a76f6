"""Moves from one model to another nearby: line searches and the random walk."""
