"""Notifies people of new incidents and failed runs, through Apprise."""
