"""The config's JSON Schema, for editors. It is made from the types that check the config."""

from collections.abc import Sequence
from typing import Any

import msgspec

from ragmeter.config.root import Settings


def config_schema(metrics: Sequence[str] = ()) -> dict[str, Any]:
    """Return the schema. `metrics` are offered as completions, and other names stay valid."""
    _, components = msgspec.json.schema_components(
        [Settings], schema_hook=_path_schema, ref_template="#/definitions/{name}"
    )
    definitions = {name: _without_null(section) for name, section in components.items()}
    top = definitions.pop(Settings.__name__)
    if metrics:
        top["properties"]["metrics"]["items"] = {
            "anyOf": [{"enum": list(metrics)}, {"type": "string"}]
        }
    # Draft 7 is the newest that the TOML editors all understand.
    draft = "http://json-schema.org/draft-07/schema#"
    return {"$schema": draft, **top, "title": "ragmeter.toml", "definitions": definitions}


def _path_schema(_type: type) -> dict[str, Any]:
    return {"type": "string", "minLength": 1, "description": "A path, relative to this file."}


def _without_null(schema: Any) -> Any:
    """TOML has no null: a key is left out instead. Tuples also get their older spelling."""
    if isinstance(schema, list):
        return [_without_null(item) for item in schema if item != {"type": "null"}]
    if not isinstance(schema, dict):
        return schema
    kept = {key: _without_null(item) for key, item in schema.items() if item is not None}
    kept.pop("discriminator", None)
    if "prefixItems" in kept:
        kept["items"] = kept.pop("prefixItems")
    if len(kept.get("anyOf", ())) == 1:
        kept |= kept.pop("anyOf")[0]
    return kept
