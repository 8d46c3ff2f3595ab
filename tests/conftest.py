import gc
import os

from hypothesis import HealthCheck, settings

# Tests already run on every core, and the libraries that they load make each collection slow.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
gc.set_threshold(50_000, 10, 10)

# Seeded and quick by default; `--hypothesis-profile=thorough` searches much further.
COMMON = {"deadline": None, "suppress_health_check": list(HealthCheck), "database": None}
settings.register_profile("quick", derandomize=True, max_examples=60, **COMMON)
settings.register_profile("thorough", max_examples=1500, **COMMON)
settings.load_profile("quick")
