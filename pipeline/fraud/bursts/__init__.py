"""Bursts: time windows in which an item gets unusually many ratings that differ from its others.

`scan` proposes windows, `history` fits each exactly, and `detector` tests it. Account history is not used.
"""

from pipeline.fraud.bursts.detector import detect_bursts

__all__ = ["detect_bursts"]
