"""What a batch's requests do to the counted calls of one cell."""

import math
from collections import Counter
from functools import partial
from heapq import heapify, heappop, heappush

from app.admission.batch import SPLIT_COLUMNS
from app.admission.events import ADJUSTED, ENDED, Event
from app.admission.requests import OPERATION, RELEASE, RENEW
from app.contract import limits
from app.contract.answers import Admission, Answer, Outcome
from app.contract.refusal import Conflict
from app.contract.requests import Request
from app.engine.cells.decisions import UNANSWERED, Decisions
from app.engine.cells.ledger import Ledger
from app.engine.records import call_record, keys
from app.engine.records.call_record import (
    ADOPTED,
    DROPPED,
    HELD,
    NO_CLASS,
    REFUSED,
    RELEASED,
    CountedCall,
)
from app.engine.records.cell_record import PackedCell
from app.store.protocol import STAMP, Entries, Store


class CallCounter:
    """The ledger follows each decision, and the kernel's split follows each other change."""

    def __init__(
        self, cell_id: str, cell: PackedCell, decisions: Decisions, retry_window: int
    ) -> None:
        self.ledger = Ledger(cell_id, cell.count)
        self.changes = Counter[str]()
        self._cell, self._decisions, self._retry_window = cell, decisions, retry_window
        self._count, self._config = self.ledger.count, cell.config
        split = [0] * SPLIT_COLUMNS
        for name, units in self._count.units.items():
            split[cell.schema.classes.get(name, -1)] += units
        self._split = decisions.batch.add_split(split)
        cell.number = decisions.batch.add_cell(cell.state)
        self._undecided: set[str] = set()
        # The calls at hand, as a heap by when they were filed. No other was before the horizon.
        self._filed: list[tuple[float, str]] = []
        self._horizon = self._count.oldest if self._count.held else math.inf

    def is_due(self, now: float) -> bool:
        return self._count.is_due(self._config.lease_seconds, now)

    async def load_due(self, store: Store, now: float, stamp: bytes, most: int) -> bool:
        """Read the calls whose leases may have run out. False if the cell changed meanwhile."""
        ledger, lease = self.ledger, self._config.lease_seconds
        index = keys.held_calls(ledger.cell_id, self._count.generation)
        members = await store.members(index, "", most + 1)
        times = [*map(call_record.time_in, members), math.inf]
        due = members[: sum(each + lease <= now for each in times[:most])]
        digests = list(map(call_record.digest_in, due))
        record, *values = await store.read(
            [keys.cell(ledger.cell_id), *(keys.call(ledger.cell_id, each) for each in digests)]
        )
        if record is None or record[:STAMP] != stamp:
            return False
        for member, digest, stored in zip(due, digests, values, strict=True):
            call = ledger.load(digest, stored)
            if call and call.is_held and call_record.index_member(call.filed_at, digest) == member:
                self._filed.append((call.filed_at, digest))
            else:
                ledger.write_off(member)
        heapify(self._filed)
        self._horizon = times[len(due)]
        return True

    def advance(self, request: Request, now: float) -> float:
        """Go on to the request's time, which it gives, and let lapse what has run out by then."""
        filed, lease = self._filed, self._config.lease_seconds
        at = self._count.set_clock(request.get("at"), lease, now)
        while filed and filed[0][0] + lease <= at:
            digest = heappop(filed)[1]
            if (call := self._call(digest)) is None or not call.is_held:
                continue
            if call.renewed_at + lease <= at:
                self._drop(digest, call, at, "lapsed")
                self._count.lapsed += 1
            else:
                self.ledger.refile(digest, call)
                heappush(filed, (call.filed_at, digest))
        return at

    def take(
        self, position: int, request: Request, digest: str | None, event: Event | None, at: float
    ) -> Answer | None:
        """The answer, unless the kernel is to give it. `event` is that of an arrival."""
        if digest is None:
            if event is None:
                return {"outcome": "checked"}
            self._refuse_another_count()
            return None
        if event is not None:
            event.at = at
            return self._admit(position, request, digest, event)
        if request[OPERATION] == RELEASE:
            return {"released": self._release(request, digest, at)}
        step = self._renew if request[OPERATION] == RENEW else self._free
        return {"outcome": step(request, digest, at)}

    def close(self) -> Entries:
        """After the kernel's last run."""
        oldest = min([self._horizon, *(filed for filed, _ in self._filed[:1])])
        if oldest < math.inf:
            self._count.oldest = oldest
        else:
            self._count.held = 0  # it is already, unless the store has lost the index
        entries = self.ledger.close()
        self._cell.count = self._count
        return entries

    def _refuse_another_count(self) -> None:
        if self._undecided:
            self._decisions.run()
        if self._count.held:
            raise Conflict("busy: this cell holds counted calls, so give call_id instead")

    def _admit(
        self, position: int, request: Request, digest: str, event: Event
    ) -> Admission | None:
        call, taken = self._call(digest), request.get("taken") == "admit"
        if call is None or (
            call.state == DROPPED and event.at - call.admitted_at >= self._retry_window
        ):
            if taken:
                self._check_room_to_count()
            event.cell, event.split = self._cell.number, self._split
            self._undecided.add(digest)
            heappush(self._filed, (event.at, digest))
            self._decisions.batch.add(self._cell.schema.algorithm, position, event)
            self._decisions.awaited[position] = partial(self._decided, request, digest, event)
            return None
        if call.answer is None:  # a release or a list of live calls came first
            call.answer = self._unasked(event, call)
            self.ledger.keep(digest, call)
        if taken and call.state == REFUSED:
            self._adopt(request, digest, event.at, event.at)
        return call.answer

    def _call(self, digest: str) -> CountedCall | None:
        if digest in self._undecided:
            self._decisions.run()
        return self.ledger.calls[digest]

    def _decided(
        self, request: Request, digest: str, event: Event, answer: Admission, holds: bool
    ) -> None:
        self._undecided.remove(digest)
        self._cell.visit(answer["busy"], event.call_class)
        call = self._new_call(request, HELD if holds else REFUSED, event.at, event.at, answer)
        (self.ledger.hold if holds else self.ledger.keep)(digest, call)

    def _unasked(self, event: Event, call: CountedCall) -> Admission:
        self._decisions.run()
        batch, aside = self._decisions.batch, Decisions()
        split = batch.split(self._split)
        event.split = aside.batch.add_split(split)
        answer = aside.by_thresholds(batch.state(self._cell.number), event)
        reason = "held" if call.is_held else "released"
        return answer | {"admit": call.is_held, "reason": reason, "busy": sum(split)}

    def _release(self, request: Request, digest: str, at: float) -> bool:
        call = self._call(digest)
        if call and call.is_held:
            # An adopted call's start wasn't seen, and a clock may have stepped back.
            timed = call.state == HELD and at >= call.admitted_at
            self._move(call, -call.units, at, timed)
            self.ledger.end(digest, call, RELEASED)
            self.changes["released"] += 1
            return True
        # Remembered, since its admit or a list with it may still be on the way.
        call = call or CountedCall(request["call_id"], RELEASED)
        call.state = RELEASED
        self.ledger.keep(digest, call)
        return False

    def _renew(self, request: Request, digest: str, at: float) -> Outcome:
        call, as_of = self._call(digest), request["as_of"]
        # Only an earlier part of the same list protects a call from a list of the same time.
        listed_at = request["part_of"] or math.nextafter(as_of, -math.inf)
        if call and call.is_held:
            call.renewed_at, call.controller = max(call.renewed_at, at), request["controller"]
            call.listed_at = max(call.listed_at, listed_at)
            self.ledger.keep(digest, call)
            return "renewed"
        if call and (call.state == RELEASED or as_of < call.listed_at):
            return "ended"
        self._adopt(request, digest, as_of, at).listed_at = listed_at
        return "adopted"

    def _free(self, request: Request, digest: str, at: float) -> Outcome:
        call, as_of = self._call(digest), request["as_of"]
        if not (call and call.is_held and call.controller == request["controller"]):
            return "ended"
        # A call from beyond a whole lease ahead had a wild `at`, and would never lapse.
        if as_of <= max(call.admitted_at, call.listed_at) <= at + self._config.lease_seconds:
            return "spared"
        self._drop(digest, call, at, "freed")
        call.listed_at = as_of
        self._count.freed += 1
        return "freed"

    def _adopt(self, request: Request, digest: str, since: float, at: float) -> CountedCall:
        self._check_room_to_count()
        if known := self.ledger.calls[digest]:
            request = {"call_type": known.call_type, **request}
        call = self._new_call(request, ADOPTED, since, at, known.answer if known else None)
        self._move(call, call.units, at)
        self.ledger.hold(digest, call)
        heappush(self._filed, (at, digest))
        self._count.adopted += 1
        self.changes["adopted"] += 1
        return call

    def _drop(self, digest: str, call: CountedCall, at: float, how: str) -> None:
        self._move(call, -call.units, at)
        self.ledger.end(digest, call, DROPPED)
        self.changes[how] += 1

    def _move(self, call: CountedCall, units: int, at: float, timed: bool = False) -> None:
        """Add to the kernel's split. The end of a `timed` call teaches its holding time."""
        event = Event(
            cell=self._cell.number,
            kind=ADJUSTED,
            call_class=self._cell.schema.classes.get(call.call_type, -1),
            at=at,
            split=self._split,
            counted=True,
            units=units,
        )
        if timed and event.call_class >= 0:
            event.kind, event.units, event.held_seconds = ENDED, call.units, at - call.admitted_at
        self._decisions.batch.add(self._cell.schema.algorithm, UNANSWERED, event)

    def _new_call(
        self, request: Request, state: int, since: float, at: float, answer: Admission | None
    ) -> CountedCall:
        name, units = request.get("call_type", "new"), 1
        if (call_class := self._config.classes.get(name)) is None:
            name = NO_CLASS
        else:
            units = call_class.units
        controller = request.get("controller")
        return CountedCall(
            request["call_id"], state, name, units, controller, since, at, at, answer
        )

    def _check_room_to_count(self) -> None:
        """For a call that goes ahead whatever the capacity."""
        if self._count.busy >= limits.BUSY:
            raise Conflict(f"call_id: this cell already holds {limits.BUSY} units")
