"""`panel --exact` keeps its time limit, and stops on Ctrl-C."""

import json
import signal
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest

from pipeline.config.panels import PanelRequest
from pipeline.panels.choose import choose_panel
from pipeline.panels.profiles.file import build_population

pytestmark = pytest.mark.kill


@pytest.fixture(scope="module")
def profiles():
    """Synthetic people whose best panel HiGHS cannot prove in minutes."""
    rng = np.random.default_rng(0)
    return {f"u{index}": {f"p{key}": 1 for key in rng.choice(500, 40)} for index in range(2000)}


def test_search_ends_at_its_time_limit(profiles):
    population, request = build_population(profiles), PanelRequest(size=12)
    start = time.monotonic()
    heuristic = choose_panel(population, request)
    heuristic_seconds = time.monotonic() - start
    panel = choose_panel(population, request, exact_seconds=2)
    assert time.monotonic() - start < 4 * heuristic_seconds + 6
    assert heuristic.value <= panel.value <= panel.upper_bound <= heuristic.upper_bound


def test_interrupt_stops_the_search(profiles, tmp_path):
    (tmp_path / "people.json").write_text(json.dumps(profiles))
    command = [
        sys.executable,
        "-m",
        "pipeline",
        "panel",
        "--profiles",
        tmp_path / "people.json",
        "--exact",
        "600",
    ]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        try:
            deadline = time.monotonic() + 120
            while (
                not (children := psutil.Process(process.pid).children()) or children[0].cpu_times().user < 1.5
            ):
                assert process.poll() is None and time.monotonic() < deadline
                time.sleep(0.1)
            process.send_signal(signal.SIGINT)
            assert b"Traceback" not in process.communicate(timeout=20)[1]
        finally:
            process.kill()
    assert process.returncode != 0
    assert not psutil.wait_procs(children, timeout=5)[1]
