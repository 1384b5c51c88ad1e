"""Users' own metrics: the decorator, and loading them from the config and from entry points."""

import inspect
import re
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import Any, TypeVar

from ragmeter.config.root import Config
from ragmeter.config.user_code import import_object
from ragmeter.errors import InputError, describe
from ragmeter.metrics.base import BatchScorer, Metric, Sample, Session, Value, each
from ragmeter.metrics.needs import check_need
from ragmeter.records.score import Direction, Stage

F = TypeVar("F", bound=Callable[..., Any])

ENTRY_POINT_GROUP = "ragmeter.metrics"
NAME = re.compile(r"[^\W\d][\w.@:/-]{0,99}")
_ATTRIBUTE = "ragmeter_metric"

# Every decorated function, by its metric's name. The newest wins, as when a notebook cell reruns.
declared: dict[str, Callable[..., Any]] = {}


def metric(
    name: str,
    *,
    version: int = 1,
    needs: Sequence[str] = (),
    range: tuple[float, float] | None = (0.0, 1.0),
    direction: Direction | None = "higher",
    stage: Stage = "answer",
    batch: bool = False,
) -> Callable[[F], F]:
    """Declare `function(case, response)`, plain or async, as a metric.

    It returns a number, a `Score`, None for not applicable, or a dict of several named scores.
    With `batch=True` it takes lists of cases and responses, and returns a list. `needs` names the
    fields without which a case is not applicable, such as "case.references".
    """
    if not isinstance(name, str) or not NAME.fullmatch(name):
        raise ValueError(
            f'a metric needs a name without spaces, as in @metric("brevity"): {name!r}'
        )
    if range is not None and not range[0] < range[1]:
        raise ValueError(f"the range of {name} must be (lowest, highest), or None")
    if direction not in ("higher", "lower", None):
        raise ValueError(f'the direction of {name} must be "higher", "lower" or None')
    if stage not in ("retrieval", "reply", "answer"):
        raise ValueError(f'the stage of {name} must be "retrieval", "reply" or "answer"')
    needed = (needs,) if isinstance(needs, str) else tuple(needs)
    for need in needed:
        check_need(need)

    def declare(function: F) -> F:
        meaning = (inspect.getdoc(function) or "A metric of your own.").split("\n\n")[0]
        bounds = None if range is None else (float(range[0]), float(range[1]))
        described = Metric(
            name,
            _scorer(function, batch),
            " ".join(meaning.split()),
            needs=needed,
            version=int(version),
            stage=stage,
            range=bounds,
            direction=direction,
            function=function,
        )
        setattr(function, _ATTRIBUTE, described)
        declared[name] = function
        return function

    return declare


def _scorer(function: Callable[..., Any], batch: bool) -> BatchScorer:
    def call(*arguments: object) -> Any:
        value = function(*arguments)
        return _wait_for(value) if inspect.iscoroutinefunction(function) else value

    def score_batch(samples: Sequence[Sample], _session: Session) -> Iterable[Value]:
        return list(call([each.case for each in samples], [each.response for each in samples]))

    return score_batch if batch else each(call)


def _wait_for(value: Awaitable[Any]) -> Any:
    from ragmeter.calls.blocking import shared_loop

    async def wait() -> Any:
        return await value

    return shared_loop().submit(wait()).result()


def metric_of(function: Callable[..., Any]) -> Metric:
    """Return a function's metric. One without the decorator is named after itself."""
    if not hasattr(function, _ATTRIBUTE):
        name = getattr(function, "__name__", type(function).__name__).strip("<>")
        return Metric(name, _scorer(function, batch=False), function=function)
    described: Metric = getattr(function, _ATTRIBUTE)
    return described


def _metrics_in(loaded: object) -> list[Metric]:
    if callable(loaded):
        return [metric_of(loaded)]
    members = vars(loaded).values()
    return [metric_of(each) for each in members if isinstance(_described(each), Metric)]


def _described(member: object) -> object:
    return getattr(member, "__dict__", {}).get(_ATTRIBUTE)


def configured_metrics(config: Config) -> list[Metric]:
    """Import the config's `custom_metrics`: modules, .py files or "module:function"."""
    found = []
    for spec in config.custom_metrics:
        metrics = _metrics_in(import_object(spec, config, "custom_metrics"))
        if not metrics:
            cause = f'"{spec}" declares no metric. Decorate a function with @ragmeter.metric.'
            raise InputError(config.origin, "custom_metrics", cause)
        found += metrics
    return found


def declare_configured(config: Config) -> None:
    """Make a config's custom metrics known by name under any other config too."""
    declared.update(
        {each.name: each.function for each in configured_metrics(config) if each.function}
    )


def installed_metrics() -> list[Metric]:
    """Load the metrics that installed packages offer as entry points."""
    from importlib.metadata import entry_points

    found = []
    for point in entry_points(group=ENTRY_POINT_GROUP):
        try:
            found += _metrics_in(point.load())
        except Exception as error:
            place = f"entry point {point.name}"
            raise InputError(point.value, place, f"cannot be loaded: {describe(error)}") from None
    return found
