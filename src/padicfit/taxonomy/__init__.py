"""Hierarchies as p-adic numbers: a node's path is its digits, with the root lowest."""
