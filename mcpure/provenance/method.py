"""The method behind a result."""

from attrs import field, frozen


@frozen(repr=False)
class Method:
    """A fold or a learner, by its name and its settings. It prints as code.

    >>> Method("off_policy", {"estimator": "'weighted'"}.items(), target="stick_at(20)")
    off_policy(stick_at(20), estimator='weighted')
    """

    name: str
    settings: tuple[tuple[str, str], ...] = field(default=(), converter=tuple[tuple[str, str], ...])
    """Keyword arguments, each with its value as it would be written."""
    target: str | None = None
    """The name of the policy that an off-policy fold evaluates."""

    def setting(self, name: str) -> str | None:
        return dict(self.settings).get(name)

    def __repr__(self) -> str:
        arguments = [] if self.target is None else [self.target]
        arguments += [f"{name}={value}" for name, value in self.settings]
        return f"{self.name}({', '.join(arguments)})"
