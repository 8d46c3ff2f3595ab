"""Times mcpure beside plain Gymnasium loops in one run. docs/benchmark.md gives the method.

python pipelines/benchmark [headline methods gymnasium interfaces processes scaling peers]
"""

import os
import platform
import sys

import peers
import processes
import rates
import scaling

SECTIONS = {
    "headline": rates.headline,
    "methods": rates.methods,
    "gymnasium": rates.gymnasium_tasks,
    "interfaces": rates.interfaces,
    "processes": processes.cold_starts_and_memory,
    "scaling": scaling.ten_times_as_much,
    "peers": peers.side_by_side,
}

if unknown := set(sys.argv[1:]) - set(SECTIONS):
    sys.exit(f"no section {unknown.pop()!r}; choose from {', '.join(SECTIONS)}")
print(f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores")
for name in sys.argv[1:] or SECTIONS:
    print(f"\n{name}")
    SECTIONS[name]()
