"""Fill a quota of cases for each kind, in an order that only the seed decides."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from itertools import islice
from math import ceil

from ragmeter.generate.briefs import BRIEFS, Brief, Draft
from ragmeter.generate.checks import Checker, RejectedError
from ragmeter.generate.material import Material
from ragmeter.generate.model import Model
from ragmeter.generate.output import Dropped
from ragmeter.generate.prompts import write_by_model
from ragmeter.generate.rules import write_by_rule
from ragmeter.text.safe import counted

KINDS = tuple(BRIEFS)

_SHARES = {
    "single_fact": 55,
    "multi_hop": 15,
    "overview": 5,
    "ambiguous_name": 10,
    "unanswerable": 15,
}
_DRAFTS_PER_CASE = 4
_SPARE_DRAFTS = 10
_BRIEFS_PER_DRAFT = 10  # no rule fits most briefs, and trying one costs no call


class Drafting:
    """Asks for no more drafts at once than are still needed, and checks them in their order.

    So the result does not depend on which reply comes first, and no reply is left unused.
    """

    def __init__(
        self, material: Material, model: Model | None, progress: Callable[[int], None]
    ) -> None:
        self.kept: list[tuple[Brief, Draft]] = []
        self.dropped: list[Dropped] = []
        self.counts: Counter[str] = Counter()
        self._material, self._model, self._progress = material, model, progress
        self._checker = Checker(material)
        self._briefs = {kind: briefs(material) for kind, briefs in BRIEFS.items()}
        self._drafts: Counter[str] = Counter()
        self._gave_up = False

    async def fill_all(self, count: int, kinds: Collection[str]) -> None:
        """Give each kind its share. What one cannot supply goes to the other answerable kinds."""
        answerable = [kind for kind in KINDS if kind in kinds and kind != "unanswerable"]
        whole = sum(_SHARES[kind] for kind in kinds)
        quotas = {kind: round(count * _SHARES[kind] / whole + 0.01) for kind in kinds}
        unanswerable = min(ceil(count * _SHARES["unanswerable"] / 100), count // 5)
        reserved = unanswerable if "unanswerable" in kinds else 0
        for kind in answerable[1:]:
            await self._fill(kind, min(quotas[kind], count - reserved - len(self.kept)))
        await self._top_up(answerable, count - reserved)
        await self._fill("unanswerable", min(reserved, len(self.kept) // 4))
        await self._top_up(answerable, count)

    def shortfalls(self, count: int, kinds: Collection[str]) -> list[str]:
        notes = []
        if len(self.kept) < count:
            chunks = counted(len(self._material.chunks), "chunk")
            cause = f"the corpus has {chunks}, and no more questions that pass the checks"
            if self._gave_up:
                cause = f"too many drafts were dropped (the limit is {_DRAFTS_PER_CASE} a case)"
            notes.append(f"Kept {len(self.kept):,} of {count:,} cases: {cause}.")
        if self.kept and (
            none := [kind for kind in KINDS if kind in kinds and not self.counts[kind]]
        ):
            notes.append(f"The corpus and the count leave no case of: {', '.join(none)}.")
        return notes

    async def _top_up(self, kinds: Sequence[str], total: int) -> None:
        for kind in kinds:
            await self._fill(kind, self.counts[kind] + total - len(self.kept))

    async def _fill(self, kind: str, quota: int) -> None:
        most = _DRAFTS_PER_CASE * quota + _SPARE_DRAFTS
        if self._model is None and kind == "single_fact":  # free, and the last resort
            most *= _BRIEFS_PER_DRAFT
        briefs = islice(self._briefs[kind], max(most, 0) * _BRIEFS_PER_DRAFT)
        while (needed := quota - self.counts[kind]) > 0:
            if (room := most - self._drafts[kind]) <= 0:
                self._gave_up |= self._model is not None
                return
            if not (batch := list(islice(briefs, min(needed, room, 64)))):
                return
            for brief, written in zip(batch, await self._write(batch), strict=True):
                if written is not None:
                    self._drafts[kind] += 1
                    self._consider(brief, written)
            self._progress(len(self.kept))

    async def _write(self, batch: list[Brief]) -> Sequence[Draft | RejectedError | None]:
        material, model = self._material, self._model
        if model is None:
            return [write_by_rule(brief, material) for brief in batch]
        return await model.each(lambda brief: write_by_model(brief, material, model), batch)

    def _consider(self, brief: Brief, written: Draft | RejectedError) -> None:
        try:
            if isinstance(written, RejectedError):
                raise written
            self.kept.append((brief, self._checker.admit(brief, written)))
        except RejectedError as rejected:
            self.dropped.append(Dropped(brief.kind, rejected.reason, written.question))
        else:
            self.counts[brief.kind] += 1
