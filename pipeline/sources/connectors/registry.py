"""Selects the connector of a source."""

from pathlib import Path

from pipeline.config.sources import Source
from pipeline.config.workspace import Workspace
from pipeline.sources.connectors.base import Connector
from pipeline.sources.connectors.paths import PathConnector


def create_connector(workspace: Workspace, source: Source, download_directory: Path) -> Connector:
    if source.url:
        from pipeline.sources.connectors.database import DatabaseConnector

        return DatabaseConnector(workspace, source, download_directory)
    return PathConnector(workspace.root, source, download_directory)
