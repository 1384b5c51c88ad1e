"""The kinds of target, one file each, and the recorder that asks one every question."""

from pkgutil import resolve_name

from ragmeter.config.root import Config
from ragmeter.errors import InputError
from ragmeter.records.target import Target


def make_target(config: Config) -> Target:
    """Return the config's target, unopened. Only the module of its kind is imported."""
    if config.target is None:
        raise InputError(config.origin, None, "has no [target], so there is no system to ask.")
    config.require_environment("target")
    target: Target = resolve_name(config.target.implementation)(config, config.target)
    return target
