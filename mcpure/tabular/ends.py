"""Where a table's episodes can end, whatever the policy."""

import numpy as np

from mcpure.core.policy import uniform
from mcpure.core.record import Codes, Flags
from mcpure.tabular import graph
from mcpure.tabular.policy import tabulate_policy
from mcpure.tabular.table import Table, memoised


@memoised
def rows_with_no_end(table: Table) -> Flags:
    """By row: whether no policy can end an episode from it."""
    return tabulate_policy(table, uniform).endless if table.may_loop else np.zeros(table.rows, bool)


@memoised
def steps_to_an_end(table: Table) -> Codes:
    """By pair, in a table without cycles: the fewest steps to an end, its own included."""
    later = graph.distances(*graph.backward(table.rows, *table.edges())) + 1
    fewest = np.full(len(table.index.state_of), np.inf)
    np.minimum.at(fewest, table.pair_of[table.choice_of], np.append(later, 0)[table.successor] + 1)
    return fewest.astype(np.uint32)
