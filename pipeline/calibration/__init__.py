"""Calibrated scores: what an item deserves, and how far each reviewer is off."""
