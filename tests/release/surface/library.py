"""What a Python program can use: the exported names, their signatures and the types they reach.

A type is known by the way to it, as in "Comparison.metrics[]", so an unexported one may be renamed.
"""

import dataclasses
import inspect
import typing
from collections.abc import Mapping
from inspect import Parameter
from types import UnionType

import msgspec
from release.surface.facts import ANY, REQUIRES, new_facts

import ragmeter

# These are described once under their own names, and not again wherever they are reached.
DESCRIBED_ONCE = ("Case", "Comparison", "Context", "GateResult", "Report", "Response")
# Programs make these, so the order and the defaults of their arguments count.
MADE_BY_USERS = ("Case", "Context", "InputError", "Pipeline", "Response", "Score", "Turn", "Usage")
# Not part of the interface, although its name has no underscore.
INTERNAL = {"of"}
PROTOCOL_METHODS = ("__bool__", "__enter__", "__exit__", "_repr_html_")


def observe():
    facts = new_facts()
    for name in ragmeter.__all__:
        facts["ragmeter"].add(name)
        public = getattr(ragmeter, name)
        if inspect.isclass(public):
            describe_class(facts, name, public, ())
        elif callable(public):
            describe_function(facts, name, public, ())
    return facts


def describe_function(facts, path, function, parents):
    if inspect.iscoroutinefunction(function):
        facts[f"{path}()"].add("is async")
    hints = typing.get_type_hints(function)
    describe_parameters(facts, f"{path}()", parameters_of(function, hints))
    describe_type(facts, f"{path}() ->", hints.get("return"), parents)


def parameters_of(function, hints):
    """Yield the parameters, with `**keywords: Unpack[Keys]` written out."""
    for parameter in inspect.signature(function).parameters.values():
        hint = hints.get(parameter.name)
        if typing.get_origin(hint) is typing.Unpack:
            [keys] = typing.get_args(hint)
            is_internal = keys.__name__.startswith("_")
            for name, kind in () if is_internal else typing.get_type_hints(keys).items():
                default = False if kind is bool else None
                yield Parameter(name, Parameter.KEYWORD_ONLY, default=default)
        elif parameter.name != "self":
            yield parameter


def constructor_of(cls):
    """Yield a class's parameters, with the default that each factory makes."""
    fields = msgspec.structs.fields(cls) if issubclass(cls, msgspec.Struct) else ()
    factories = {field.name: field.default_factory for field in fields}
    for parameter in parameters_of(cls, {}):
        factory = factories.get(parameter.name, msgspec.NODEFAULT)
        yield parameter if factory is msgspec.NODEFAULT else parameter.replace(default=factory())


def describe_parameters(facts, owner, parameters):
    required = facts[owner + REQUIRES]
    for place, parameter in enumerate(parameters, 1):
        name, kind = parameter.name, parameter.kind
        if kind is Parameter.VAR_POSITIONAL:
            facts[owner].add(f"any number from place {place}")
            continue
        if kind is Parameter.VAR_KEYWORD:
            facts[owner].add("further keywords")
            continue
        if kind is not Parameter.KEYWORD_ONLY:
            facts[owner].add(f"{place}. {name}")
        if kind is not Parameter.POSITIONAL_ONLY:
            facts[owner].add(f"keyword {name}")
        if parameter.default is Parameter.empty:
            required.add(name)
        else:
            facts[f"{owner} defaults"].add(f"{name}={parameter.default!r}")


def describe_type(facts, path, hint, parents):
    origin, members = typing.get_origin(hint), typing.get_args(hint)
    if origin is typing.Literal:
        facts[f"{path} values"].update(map(str, members))
    elif origin is typing.Annotated:
        describe_type(facts, path, members[0], parents)
    elif origin in (typing.Union, UnionType):
        for member in members:
            describe_type(facts, path, member, parents)
    elif inspect.isclass(origin):
        is_mapping = issubclass(origin, Mapping)
        for member in members[1:] if is_mapping else members:
            describe_type(facts, path + ("{}" if is_mapping else "[]"), member, parents)
    elif hint is str:
        facts[f"{path} values"].add(ANY)
    elif is_ours(hint):
        if name_of(hint) in DESCRIBED_ONCE:
            facts[path].add(f"is {name_of(hint)}")
        elif hint not in parents:
            describe_class(facts, path, hint, parents)


def name_of(cls):
    """Return the name under which a class is exported, or else its own."""
    exported = (name for name in ragmeter.__all__ if getattr(ragmeter, name) is cls)
    return next(exported, cls.__name__)


def is_ours(value):
    return inspect.isclass(value) and value.__module__.startswith("ragmeter")


def describe_class(facts, path, cls, parents):
    parents = (*parents, cls)
    for base in cls.__mro__[1:]:
        if name_of(base) in (*DESCRIBED_ONCE, "RagmeterError", "Exception"):
            facts[path].add(f"is {name_of(base)}")
    if issubclass(cls, ragmeter.RagmeterError):
        facts[path].add(f"exit_code={cls.exit_code}")
    if name_of(cls) in MADE_BY_USERS:
        describe_parameters(facts, f"{path}()", constructor_of(cls))
    facts[path].update(name for name in PROTOCOL_METHODS if hasattr(cls, name))
    has_fields = issubclass(cls, msgspec.Struct) or dataclasses.is_dataclass(cls)
    for name, hint in typing.get_type_hints(cls).items() if has_fields else ():
        if not name.startswith("_"):
            facts[path].add(name)
            describe_type(facts, f"{path}.{name}", hint, parents)
    for name, member in inspect.getmembers_static(cls):
        if name.startswith("_") or name in INTERNAL:
            continue
        if isinstance(member, property):
            facts[path].add(name)
            returned = typing.get_type_hints(member.fget).get("return")
            describe_type(facts, f"{path}.{name}", returned, parents)
        elif inspect.isfunction(member):
            facts[path].add(f"{name}()")
            describe_function(facts, f"{path}.{name}", member, parents)
