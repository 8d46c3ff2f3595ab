"""Times mcpure beside plain Gymnasium loops in one run. docs/benchmark.md gives the method.

python pipelines/benchmark [--quick] [SECTION ...]
"""

import os
import platform
import sys

import casino_command
import casino_speed
import compiled
import default_learner
import distribution
import exact_values
import off_policy
import peers
import processes
import rates
import scaling
import vector

SECTIONS = {
    "headline": rates.headline,
    "methods": rates.methods,
    "default-learner": default_learner.beside_epsilon_greedy,
    "gymnasium": rates.gymnasium_tasks,
    "compiled": compiled.beside_the_authors_loop,
    "vector": vector.cartpole,
    "casino": casino_speed.casino_blackjack,
    "casino-command": casino_command.strategy_edge_and_page,
    "fitted": off_policy.fitted_on_logs,
    "distribution": distribution.beside_first_visit,
    "interfaces": rates.interfaces,
    "processes": processes.cold_starts_and_memory,
    "scaling": scaling.ten_times_as_much,
    "exact": exact_values.exact_values,
    "peers": peers.side_by_side,
}

names = [name for name in sys.argv[1:] if name != "--quick"]
if unknown := set(names) - set(SECTIONS):
    sys.exit(f"no section {unknown.pop()!r}; choose from {', '.join(SECTIONS)}")
print(f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores")
for name in names or SECTIONS:
    print(f"\n{name}")
    SECTIONS[name]()
