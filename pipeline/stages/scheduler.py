"""Runs independent stages at the same time, because each has serial parts that leave cores idle."""

from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait

from pipeline.stages.definition import Stage


def run_in_parallel(
    stages: Sequence[Stage],
    run_stage: Callable[[Stage], None],
    slot_count: int,
    get_memory_share: Callable[[str], float],
) -> None:
    """Start each stage once the others of `stages` that it reads from have ended, the earliest first.

    The memory shares of the running stages, by their names, sum to at most 1, unless only one runs.
    After an error no stage starts. It is raised when the running stages have ended.
    """
    if slot_count == 1:  # in this thread, where SIGINT interrupts a long stage at once
        for stage in stages:
            run_stage(stage)
        return
    waiting = list(stages)
    running: dict[Future[None], Stage] = {}
    with ThreadPoolExecutor(slot_count) as pool:
        while waiting or running:
            missing_outputs = {
                name for stage in (*waiting, *running.values()) for name in stage.outputs.split()
            }
            ready = [stage for stage in waiting if missing_outputs.isdisjoint(stage.inputs.split())]
            for stage in ready:
                memory_share = sum(get_memory_share(other.name) for other in (stage, *running.values()))
                if not running or (len(running) < slot_count and memory_share <= 1):
                    waiting.remove(stage)
                    running[pool.submit(run_stage, stage)] = stage
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                del running[future]
                future.result()
