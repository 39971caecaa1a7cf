"""The sections of a report. Each has `build_context(context)`, whose result its template receives."""
