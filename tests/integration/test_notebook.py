"""The example notebook runs in a real kernel, and displays its results."""

from pathlib import Path

import pytest

pytestmark = pytest.mark.server


def test_example_notebook_runs(tmp_path):
    import nbformat
    from nbclient import NotebookClient

    notebook = nbformat.read(Path(__file__).parents[2] / "docs" / "example.ipynb", as_version=4)
    NotebookClient(notebook, timeout=600, startup_timeout=120).execute(cwd=str(tmp_path))
    results = {
        cell.source.splitlines()[-1].partition("(")[0]: output["data"]
        for cell in notebook.cells
        for output in cell.get("outputs", ())
        if "data" in output
    }
    assert "image/png" in results["analysis.plot"]
    for expression in (
        "analysis",
        "analysis.explain_item",
        "analysis.select_panel",
        "analysis.evaluate_panels",
    ):
        assert "<table" in results[expression]["text/html"]
