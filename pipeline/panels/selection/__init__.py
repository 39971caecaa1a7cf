"""Solvers that select rows of a membership matrix. They are pure functions of arrays."""
