"""Queries that a heap table is good at, or that are easy to run quadratically."""
