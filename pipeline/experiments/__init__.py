"""Tests the paper's hypotheses on the data, and finds what changed since the date before."""
