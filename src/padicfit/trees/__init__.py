"""Forests, the digit trie, and the medoids and nearest points found on it."""
