"""Turn `[sweep]` into one ordinary config for each variant."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

from ragmeter.config.load import config_from_dict
from ragmeter.config.root import Config
from ragmeter.config.sections import axes
from ragmeter.errors import InputError

Settings = dict[str, Any]


@dataclass(frozen=True)
class Candidate:
    """A variant before it has run. `settings` is its change to the target, safe to save."""

    name: str
    folder: str
    settings: Settings
    config: Config


def candidates(config: Config) -> list[Candidate]:
    """Return the variants in order. Every one is checked before any of them runs."""
    if config.sweep is None:
        cause = "there is no [sweep]. Add one, such as [sweep.grid] with k = [3, 5, 10]."
        raise InputError(config.origin, None, cause)
    found: dict[str, Candidate] = {}
    # Names come from the form that a run may keep, since a value could be a credential.
    changes = zip(_changes(config.saved["sweep"]), _changes(config.written["sweep"]), strict=True)
    for number, ((name, shown), (_, change)) in enumerate(changes, 1):
        if name in found:
            raise InputError(config.origin, "sweep", f'two variants are both "{name}".')
        slug = re.sub(r"[^a-z0-9]+", "-", name.lower())[:60].strip("-")
        folder = f"{number:02}-{slug or 'variant'}"
        found[name] = Candidate(name, folder, shown, _config_of(config, name, change))
    if config.sweep.baseline not in (None, *found):
        cause = f'"{config.sweep.baseline}" is not one of the variants: {"; ".join(found)}.'
        raise InputError(config.origin, "sweep.baseline", cause)
    return list(found.values())


def _changes(sweep: Settings) -> Iterator[tuple[str, Settings]]:
    grid = list(axes(sweep.get("grid", {})))
    for base, settings in (sweep.get("variants") or {"": {}}).items():
        for values in product(*(values for _, values in grid)):
            words, change = [base] * bool(base), settings
            for (path, _), value in zip(grid, values, strict=True):
                words.append(
                    f"{'.'.join(path)}={value if isinstance(value, str) else json.dumps(value)}"
                )
                for key in reversed(path):
                    value = {key: value}
                change = _merged(change, value)
            yield " ".join(words) or "unnamed", change


def _config_of(config: Config, name: str, change: Settings) -> Config:
    base = config.written.get("target", {})
    other_kind = change.get("kind", base.get("kind")) != base.get("kind")
    target = _merged({} if other_kind else base, change)
    if target.get("kind") == "pipeline":
        # Variants share saved vectors, and must not rebuild the user's named index in turn.
        target = {"cache_vectors": True} | {k: v for k, v in target.items() if k != "index"}
    kept = {key: value for key, value in config.written.items() if key != "sweep"}
    try:
        written = kept | {"name": name, "target": target}
        variant = config_from_dict(written, origin=config.origin, folder=config.folder)
        variant.require_environment("target")
    except InputError as error:
        place = ", ".join(filter(None, [f'variant "{name}"', error.place]))
        raise InputError(error.path, place, error.cause) from None
    return variant


def _merged(base: Settings, change: Settings) -> Settings:
    merged = dict(base)
    for key, value in change.items():
        nested = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = _merged(base[key], value) if nested else value
    return merged
