from hypothesis import HealthCheck, settings

# Seeded and quick by default; `--hypothesis-profile=thorough` searches much further.
COMMON = {"deadline": None, "suppress_health_check": list(HealthCheck), "database": None}
settings.register_profile("quick", derandomize=True, max_examples=60, **COMMON)
settings.register_profile("thorough", max_examples=1500, **COMMON)
settings.load_profile("quick")
