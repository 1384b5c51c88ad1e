"""What users write: flags, config keys, metric names, the Action's inputs and the extras."""

import argparse
import json
import tomllib
from pathlib import Path

import yaml
from release.surface.facts import ANY, REQUIRES, new_facts
from support.command import ragmeter as command

import ragmeter
from ragmeter.cli.main import COMMANDS, build_parser

CHECKOUT = Path(ragmeter.__file__).parents[2]


def observe():
    facts = new_facts()
    for name in COMMANDS:
        describe_command(facts, name)
    schema = command("schema").json
    describe_setting(facts, "config", schema, schema["definitions"])
    for name, metric in command("metrics", "--json").json["metrics"].items():
        facts[f"metric {name}"].update(f"{key}={metric[key]}" for key in ("stage", "direction"))
    describe_action(facts)
    describe_package(facts)
    return facts


def describe_command(facts, name):
    parser = build_parser(name)
    [commands] = [each for each in parser._actions if each.dest == "command"]
    owner = f"ragmeter {name}"
    required, place = facts[owner + REQUIRES], 0
    for action in commands.choices[name]._actions:
        if not action.option_strings:
            place += 1
        names = action.option_strings or [f"argument {place}"]
        facts[owner].update(f"{each} {use}" for each in names for use in uses_of(action))
        if action.required and action.nargs != "*":
            required.add(names[-1])
        if action.choices:
            facts[f"{owner} {names[-1]} values"].update(action.choices)
        if action.default and action.default is not argparse.SUPPRESS:
            facts[f"{owner} defaults"].add(f"{names[-1]}={action.default}")


def uses_of(action):
    """Yield the ways in which an argument can be given."""
    if action.nargs in (0, "?", "*"):
        yield "bare"
    if action.nargs != 0:
        yield "VALUE"
    if action.nargs in ("*", "+") or isinstance(action, argparse._AppendAction):
        yield "repeated"


def describe_setting(facts, path, schema, definitions):
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]] | schema
    for choice in schema.get("anyOf", ()):
        describe_setting(facts, path, choice, definitions)
    if "enum" in schema:
        facts[f"{path} values"].update(map(str, schema["enum"]))
    elif schema.get("type") == "string":
        facts[f"{path} values"].add(ANY)
    if isinstance(schema.get("items"), dict):
        describe_setting(facts, f"{path}[]", schema["items"], definitions)
    if isinstance(schema.get("additionalProperties"), dict):
        describe_setting(facts, f"{path}{{}}", schema["additionalProperties"], definitions)
    if "properties" in schema:
        describe_table(facts, path, schema, definitions)


def describe_table(facts, path, schema, definitions):
    keys = schema["properties"]
    if "kind" in keys:
        path += f"[{keys['kind']['enum'][0]}]"
    facts[path + REQUIRES].update(schema.get("required", ()))
    for key, setting in keys.items():
        facts[path].update(f"{key}: {kind}" for kind in kinds_of(setting))
        if "default" in setting:
            facts[f"{path} defaults"].add(f"{key}={json.dumps(setting['default'])}")
        describe_setting(facts, f"{path}.{key}", setting, definitions)


def kinds_of(setting):
    """Yield the JSON types that a key takes."""
    for choice in setting.get("anyOf", [setting]):
        if "$ref" in choice:
            yield "object"
        elif "anyOf" in choice:
            yield from kinds_of(choice)
        else:
            yield choice.get("type", "string" if "enum" in choice else "any")


def describe_action(facts):
    action = yaml.safe_load((CHECKOUT / "action.yml").read_text(encoding="utf-8"))
    inputs = action["inputs"].items()
    facts["action inputs"].update(f"{name}={each.get('default')}" for name, each in inputs)
    facts["action" + REQUIRES].update(name for name, each in inputs if each.get("required"))
    facts["action outputs"].update(action["outputs"])


def describe_package(facts):
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    facts["extras"].update(project["optional-dependencies"])
    facts["scripts"].update(project["scripts"])
    facts["pytest plugins"].update(map("=".join, project["entry-points"]["pytest11"].items()))
