"""Fields that files of an earlier release lack, worked out from those that they have."""

import re

from mcpure.provenance.method import Method

_SETTING = r"(?:^|, )(\w+)="


def method_from_text(text: str) -> Method:
    """Release 0.1.0 stored a method only as the text that it prints as.

    >>> method_from_text("EpsilonGreedy(epsilon=Linear(start=1, end=0), initial=2.0)").settings
    (('epsilon', 'Linear(start=1, end=0)'), ('initial', '2.0'))
    """
    name, _, arguments = text.removesuffix(")").partition("(")
    target = None
    if name == "off_policy":
        target, found, rest = arguments.rpartition(", estimator=")
        arguments = found.removeprefix(", ") + rest
    settings: list[list[str]] = []
    depth, parts = 0, re.split(_SETTING, arguments)[1:]
    for key, value in zip(parts[::2], parts[1::2], strict=True):
        if depth > 0:  # It is an argument of the last setting's value.
            settings[-1][1] += f", {key}={value}"
        else:
            settings.append([key, value])
        depth += value.count("(") - value.count(")")
    return Method(name, ((key, value) for key, value in settings), target)
