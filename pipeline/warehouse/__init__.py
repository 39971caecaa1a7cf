"""Stores every loaded row with a manifest of the loads, and provides the snapshot of a date."""
