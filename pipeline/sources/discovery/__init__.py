"""Infers the source sections of crowdcred.toml for `crowdcred init`."""
