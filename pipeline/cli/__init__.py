"""The `crowdcred` command. Each module imports its heavy libraries only when its command runs."""
