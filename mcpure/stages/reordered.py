"""Going on with a run whose model is now listed in another order, as under another hash seed."""

from typing import Any

from attrs import evolve

from mcpure.core.environment import Environment
from mcpure.sampling.table_sampler import FIRST_DRAWN_WHOLE, TableSampler, table_sampler
from mcpure.sampling.table_task import TableTask
from mcpure.stages.play import Stream
from mcpure.tabular.policy import TabularPolicy
from mcpure.tabular.reordering import relabelled, same_but_for_order
from mcpure.tabular.tabulate import tabulate


def in_earlier_order(source: Any, earlier: Any) -> Any:
    """A stream or a model in the order in which `earlier` had it, if it is the same otherwise.

    So resuming still equals not stopping. Anything else stays as it is, to be refused later.
    """
    origin: Any = getattr(earlier, "origin", None)
    if origin is None or (stored := origin.table) is None:
        return source
    if isinstance(source, Environment) and not isinstance(source, type):
        table = tabulate(source)
        reordered = stored.digest != table.digest and same_but_for_order(stored, table)
        return relabelled(stored, table) if reordered else table
    if not isinstance(source, Stream) or not isinstance(sampler := source.sampler, TableSampler):
        return source
    played = sampler.behaviour
    if played is None or origin.behaviour is None or stored.digest == played.table.digest:
        return source
    if not same_but_for_order(stored, played.table, [origin.behaviour], [played.probability]):
        return source
    played = TabularPolicy(relabelled(stored, played.table), origin.behaviour)
    draws_whole = source.episodes > FIRST_DRAWN_WHOLE
    return evolve(
        source,
        task=TableTask(played.table.rolled),
        sampler=table_sampler(played.table, played, sampler.max_steps, draws_whole),
        provenance=evolve(source.provenance, task_fingerprint=origin.task_fingerprint),
    )
