"""Converts external data to validated rows. No later layer sees a file format or a connector."""
