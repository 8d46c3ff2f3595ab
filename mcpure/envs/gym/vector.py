"""Gymnasium's and EnvPool's vector environments, whichever way they begin the next episode."""

from collections.abc import Callable, Hashable, Mapping
from functools import partial
from typing import Any, NoReturn, cast

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import concatenate, create_empty_array, iterate

from mcpure.core.checks import brief
from mcpure.core.labels import as_label
from mcpure.core.record import Ints
from mcpure.core.turns import Turns
from mcpure.core.vector_simulator import Observations, VectorSimulator, VectorStep
from mcpure.envs.discounting import ending_early
from mcpure.envs.gym.inspection import data_of, is_envpool
from mcpure.envs.gym.spaces import actions_of, reader
from mcpure.envs.gym.wrappers import unwrap
from mcpure.provenance.introspection import GENERATORS, GLOBAL_GENERATORS, reseed

_WHOLE_BATCH = (
    "on a vector environment, observe= takes the whole batch, and gives an array of numbers with "
    "a row for each copy"
)


def vector_simulator(
    env: Any, observe: Callable[[Any], Any] | None, masked: bool, identity: str | None
) -> VectorSimulator:
    """See `from_gymnasium`."""
    space = env.single_observation_space
    if observe is None and not (isinstance(space, spaces.Box) and space.dtype.kind in "iub"):
        reader(space)  # It says what to do if they are not discrete.
    actions, _ = actions_of(env.single_action_space)
    vector = _Vector(env, np.array(actions, env.single_action_space.dtype), observe, masked)
    vector.reset(0)  # To say at once if `observe` or the mask is amiss.
    vector.expect_rows()
    *wrappers, core = unwrap(env)
    name = getattr(core.spec, "id", type(core).__name__)
    for wrapper in reversed(wrappers):
        name = f"{type(wrapper).__name__}({name})"
    return VectorSimulator(
        copies=env.num_envs,
        actions=actions,
        reset=vector.reset,
        step=vector.step,
        idles=vector.mode is AutoresetMode.NEXT_STEP,
        parts=vector.parts,
        name=f"{name}, {env.num_envs:,} copies",
        identity=identity,
        turns=Turns.of(core),
    )


@ending_early.register
def _(environment: VectorSimulator, stage: object) -> NoReturn:
    raise TypeError(
        f"{environment} ends its own episodes, so {stage} cannot; give gamma= to the fold or to "
        "mc.control, or use a single environment"
    )


class _Vector:
    def __init__(
        self, env: Any, actions: Any, observe: Callable[[Any], Any] | None, masked: bool
    ) -> None:
        self._env, self._actions, self._observe, self._masked = env, actions, observe, masked
        self._copies, self._by_part = (
            env.num_envs,
            isinstance(env.single_action_space, spaces.Tuple),
        )
        core = unwrap(env)[-1]
        if is_envpool(core) and (core.config["max_num_players"] > 1 or core.is_async):
            raise ValueError("an EnvPool must have one player, and a batch_size of num_envs")
        # The metadata may be a class's, which the last vector environment to be made has changed.
        mode = getattr(core, "autoreset_mode", None) or env.metadata.get("autoreset_mode")
        if mode is None:
            raise ValueError(
                f"{brief(env)} does not say what follows an episode's end; set its metadata[\""
                'autoreset_mode"] to a gymnasium.vector.AutoresetMode'
            )
        self.mode = AutoresetMode(mode)
        self._generators: list[Any] | None = None

    def parts(self) -> Any:
        """One copy stands for them all, as a walk through thousands would be slow."""
        *wrappers, core = unwrap(self._env)
        own = [(type(wrapper), {**vars(wrapper), "env": None}) for wrapper in wrappers]
        if is_envpool(core):
            incidental = dict.fromkeys(("seed", "num_threads", "base_path"))
            return own, self._observe, self._masked, core.config | incidental
        copies = getattr(core, "envs", None) or getattr(core, "env_fns", None) or [core]
        return own, self._observe, self._masked, self.mode.name, copies[0]

    def reset(self, seed: int) -> Observations:
        if is_envpool(self._env):  # Its seed is fixed when it is made, so make another.
            spec = type(self._env.spec)
            config = self._env.config | {"seed": seed}
            self._env = type(self._env)(spec(spec.gen_config(**config)))
        if is_envpool(unwrap(self._env)[-1]):
            return self._seen(*self._env.reset())
        if self._generators is None:
            self._env.reset(seed=seed)  # It may make its generators only now.
            found = data_of(getattr(unwrap(self._env)[-1], "envs", ()))
            self._generators = [each for each in found if isinstance(each, GENERATORS)]
        rng = np.random.default_rng(seed)
        for generator in self._generators:  # Or every copy would play the same episodes.
            if generator not in GLOBAL_GENERATORS:
                reseed(generator, rng)
        return self._seen(*self._env.reset(seed=seed))

    def step(self, positions: Ints) -> VectorStep:
        actions = self._actions.take(positions, axis=0)
        last, rewards, terminated, truncated, info = self._env.step(
            tuple(actions.T) if self._by_part else actions
        )
        terminated, truncated = np.asarray(terminated, bool), np.asarray(truncated, bool)
        rewards, seen = np.asarray(rewards, float), self._seen(last, info)
        if self.mode is AutoresetMode.SAME_STEP:
            return VectorStep(
                rewards, terminated, truncated, seen, partial(self._final, last, info)
            )
        if self.mode is AutoresetMode.NEXT_STEP or not (ended := terminated | truncated).any():
            return VectorStep(rewards, terminated, truncated, seen, lambda: seen)
        labels = {copy: seen.label(copy) for copy in np.flatnonzero(truncated).tolist()}
        final = Observations(seen.keys.copy(), labels.__getitem__, seen.masks)
        fresh = self._seen(*self._env.reset(options={"reset_mask": ended.copy()}))
        if seen.masks is not None and fresh.masks is not None:
            # Only the copies that were reset have given theirs.
            fresh = fresh._replace(masks=np.where(ended[:, None], fresh.masks, seen.masks))
        return VectorStep(rewards, terminated, truncated, fresh, lambda: final)

    def _final(self, batch: Any, info: Any) -> Observations:
        space, each = (
            self._env.single_observation_space,
            iterate(self._env.observation_space, batch),
        )
        ends = zip(info["_final_obs"], info["final_obs"], each, strict=True)
        last = [final if ended else other for ended, final, other in ends]
        batch = concatenate(space, last, cast(Any, create_empty_array(space, self._copies)))
        return self._seen(batch, info["final_info"])

    def _observed(self, batch: Any) -> Any:
        try:
            return batch if self._observe is None else self._observe(batch)
        except Exception as error:
            error.add_note(_WHOLE_BATCH)
            raise

    def expect_rows(self) -> None:
        """An `observe` meant for one copy might pass, with as many copies as it has numbers."""
        space, rows = self._env.single_observation_space, self._copies + 1
        if self._copies in (space.shape or ()):
            _keys(self._observed(np.zeros((rows, *space.shape), space.dtype)), rows)

    def _seen(self, batch: Any, info: Any) -> Observations:
        observed = self._observed(batch)
        masks = None
        if self._masked:
            masks = np.array(info.get("action_mask", ()), bool)
            if masks.shape != (self._copies, len(self._actions)):
                raise ValueError(
                    'action_mask=True needs info["action_mask"], with a flag for each copy and '
                    f"action, from reset and step; one gave {brief(info)}"
                )
        return Observations(_keys(observed, self._copies), partial(_label, observed), masks)


def _parts_of(batch: Any) -> Any:
    return batch.values() if isinstance(batch, Mapping) else batch


def _keys(batch: Any, copies: int) -> Ints:
    if isinstance(batch, tuple | Mapping):
        return np.hstack([_keys(part, copies) for part in _parts_of(batch)])
    values = np.asarray(batch)
    if values.shape[:1] != (copies,) or values.dtype.kind not in "iubf":
        raise TypeError(f"{_WHOLE_BATCH}; for {copies:,} it gave {brief(batch)}")
    if values.dtype.kind == "f":
        values = (values.astype(float) + 0.0).view(np.int64)  # Adding 0 turns −0 into 0.
    return np.ascontiguousarray(values.reshape(copies, -1), np.int64)


def _label(batch: Any, copy: int) -> Hashable:
    if isinstance(batch, tuple | Mapping):
        return tuple(_label(part, copy) for part in _parts_of(batch))
    return as_label(batch[copy])  # type: ignore[no-any-return]
