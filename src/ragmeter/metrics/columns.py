"""Running one metric over a batch: the one place where exceptions and bad values become errors."""

from collections.abc import Mapping, Sequence
from itertools import compress
from math import inf, isfinite
from numbers import Real

import msgspec

from ragmeter.errors import StoppedError
from ragmeter.metrics.base import Metric, Sample, Session, failed
from ragmeter.metrics.needs import having, lacking
from ragmeter.records.score import Score

# A bare float is a score with nothing to add, which is most of them.
Cell = float | Score
Column = list[Cell | dict[str, Cell]]

CALL_FAILED = failed("the call failed")
_INCOMPLETE = Score(None, "the reply is incomplete")
_DECLINED = Score(None, "not applicable")


def score_column(
    metric: Metric, samples: Sequence[Sample], broken: Mapping[int, str], session: Session
) -> Column:
    """Return a checked cell per sample. `broken` marks samples as "error" or "incomplete"."""
    column: Column = [CALL_FAILED] * len(samples)
    places: Sequence[int] = range(len(samples))

    def keep(met: list[bool], otherwise: Cell) -> None:
        nonlocal places, samples
        if not all(met):
            for place in compress(places, (not each for each in met)):
                column[place] = otherwise
            places, samples = list(compress(places, met)), list(compress(samples, met))

    # A case's labels decide first: where they rule a metric out, a failed call changes nothing.
    for need in metric.needs:
        if "response." not in need:
            keep(having(need, samples), Score(None, lacking(need)))
    if broken:
        keep([broken.get(place) != "error" for place in places], CALL_FAILED)
        if metric.stage != "retrieval":
            keep([place not in broken for place in places], _INCOMPLETE)
    for need in metric.needs:
        if "response." in need:
            keep(having(need, samples), Score(None, lacking(need)))
    if samples:
        for place, cell in zip(places, _run(metric, samples, session), strict=True):
            column[place] = cell
    return column


def _run(metric: Metric, samples: Sequence[Sample], session: Session) -> Column:
    try:
        values = list(metric.score(samples, session))
    except StoppedError:
        raise
    except Exception as error:
        return [failed(error)] * len(samples)
    if len(values) != len(samples):
        return [failed(f"it gave {len(values)} scores for {len(samples)} cases")] * len(samples)
    low, high = metric.range or (-inf, inf)
    return [
        value
        if type(value) is float and low <= value <= high and metric.range
        else _checked(value, metric)
        for value in values
    ]


def _checked(value: object, metric: Metric) -> Cell | dict[str, Cell]:
    if isinstance(value, Score) or not isinstance(value, Mapping):
        return _cell(value, metric)
    return {str(name): _cell(part, metric) for name, part in value.items()} or _DECLINED


def _cell(value: object, metric: Metric) -> Cell:
    if value is None:
        return _DECLINED
    if not isinstance(value, Score):
        return _number(value, metric)
    if metric.function is not None:
        try:
            details = msgspec.to_builtins(value.details, enc_hook=_plain, str_keys=True)
            reason = None if value.reason is None else str(value.reason)
            value = Score(value.value, reason, details and dict(details), value.missing)
        except (TypeError, ValueError, RecursionError) as error:
            return failed(f"its details are not JSON data: {error}")
    if value.value is None:
        return value
    number = _number(value.value, metric)
    if isinstance(number, Score):
        return number
    return value if number is value.value else Score(number, value.reason, value.details)


def _plain(value: object) -> object:
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _number(value: object, metric: Metric) -> Cell:
    if type(value) is not float:
        scalar = getattr(value, "shape", None) == ()  # NumPy's bool is no Real
        if not scalar and not isinstance(value, Real):
            return failed(f"it gave {type(value).__name__}, not a number")
        value = float(value)  # type: ignore[arg-type]
    if not isfinite(value):
        return failed(f"it gave {value}, not a finite number")
    if metric.range and not metric.range[0] <= value <= metric.range[1]:
        low, high = metric.range
        return failed(f"it gave {value:g}, outside its range of {low:g} to {high:g}")
    return value
