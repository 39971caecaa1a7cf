"""All that differs on Apache Spark: the session, the dialect, and where tasks run."""
