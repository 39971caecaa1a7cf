"""The models of crowdcred.toml, and the workspace's paths and locks."""
