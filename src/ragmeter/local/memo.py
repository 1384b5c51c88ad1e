"""Remember a model's outputs, so that a text seen before is not computed again."""

import hashlib
from collections import OrderedDict
from collections.abc import Callable, Iterable, Sequence
from threading import Lock
from typing import Generic, TypeVar

Input = TypeVar("Input")
Output = TypeVar("Output")

_KEPT = 50_000  # about 90 MB of MiniLM vectors


class Memo(Generic[Input, Output]):
    """Wraps a function of many inputs. The least recently used outputs are dropped."""

    def __init__(self, compute: Callable[[list[Input]], Iterable[Output]]) -> None:
        self._compute = compute
        self._known: OrderedDict[bytes, Output] = OrderedDict()
        self._lock = Lock()

    def __call__(self, inputs: Sequence[Input], remember: bool = True) -> list[Output]:
        """Without `remember`, compute everything afresh, as a timed call must."""
        if not remember:
            return list(self._compute(list(inputs)))
        keys = [hashlib.blake2b(repr(each).encode(), digest_size=16).digest() for each in inputs]
        with self._lock:
            found = {key: self._known[key] for key in keys if key in self._known}
        new = {key: each for key, each in zip(keys, inputs, strict=True) if key not in found}
        if new:
            found.update(zip(new, self._compute(list(new.values())), strict=True))
        with self._lock:
            for key, output in found.items():
                self._known[key] = output
                self._known.move_to_end(key)
            while len(self._known) > _KEPT:
                self._known.popitem(last=False)
        return [found[key] for key in keys]
