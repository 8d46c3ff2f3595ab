"""The task behind a result whose policy changes with time."""

import numpy as np
from attrs import evolve

from mcpure.engine.table import Table, remembered


def rolled(table: Table) -> Table:
    """The inverse of `Table.unrolled`: the table that the environment itself gives."""
    return table if table.copies == 1 else _first_copy(table)


@remembered
def _first_copy(table: Table) -> Table:
    rows = table.rows // table.copies
    first_outcome = table.first_outcome[: table.first_choice[rows] + 1]
    successor = table.successor[: first_outcome[-1]]
    return evolve(
        table,
        copies=1,
        observation=table.observation[:rows],
        initial=table.initial[:rows],
        first_outcome=first_outcome,
        probability=table.probability[: len(successor)],
        reward=table.reward[: len(successor)],
        successor=np.where(successor < 0, -1, successor % rows),
    )
