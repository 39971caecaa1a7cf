"""Detectors of coordinated ratings, and the weights that calibration takes from their findings."""
