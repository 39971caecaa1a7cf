"""A stage declares the tables that it reads and writes. The graph's edges are derived from them."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pipeline.stages.context import StageContext


@dataclass(frozen=True)
class Stage:
    """`inputs` and `outputs` are space-separated names of what stages exchange.

    A plain name is an engine table, `tables/x` is a published table, and `x.json` is metadata.
    """

    name: str  # also the Airflow task id
    function: str  # "module:function" below `pipeline`, imported on first use so that DAGs parse quickly
    description: str
    _: KW_ONLY
    inputs: str
    outputs: str
    single_worker: bool = False  # on a cluster, one worker runs the whole stage

    def __call__(self, context: StageContext) -> None:
        self.import_function()(context)

    def import_function(self) -> Callable[[StageContext], None]:
        return resolve_name(f"pipeline.{self.function}")


def find_ancestors(stages: Sequence[Stage]) -> dict[str, set[str]]:
    """Map each stage to all the stages that must precede it. `stages` is in execution order."""
    producers: dict[str, str] = {}
    ancestors: dict[str, set[str]] = {}
    for stage in stages:
        if unknown := sorted(set(stage.inputs.split()) - producers.keys()):
            raise ValueError(f"No stage before {stage.name!r} outputs {unknown}.")
        parents = {producers[table] for table in stage.inputs.split()}
        ancestors[stage.name] = parents.union(*(ancestors[parent] for parent in parents))
        producers |= dict.fromkeys(stage.outputs.split(), stage.name)
    return ancestors


def find_upstream(stages: Sequence[Stage]) -> dict[str, list[str]]:
    """Map each stage to its direct upstream stages: the transitive reduction of `find_ancestors`."""
    ancestors = find_ancestors(stages)
    return {
        name: sorted(names.difference(*(ancestors[ancestor] for ancestor in names)))
        for name, names in ancestors.items()
    }
