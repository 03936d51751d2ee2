"""Events at many cells of one algorithm, in order: take the feedback, learn, decide, count."""

import numpy as np
from numpy.typing import NDArray

from app.admission.bounds import at_limit, bounded_threshold, highest_threshold, no_room
from app.admission.counterfactual import move_phantoms
from app.admission.events import ARRIVED, ENDED, FULL, LIMIT, RESERVED, ROOM, Decision, Event
from app.admission.learner import Call, Learner
from app.admission.state import CellState, cell_state, tally_size
from app.admission.tally import count, is_silence, replace_stage_cost, tick
from app.admission.traffic.estimator import note_admission, note_count, observe
from app.contract.feedback import APPLIED, EXPIRED, NO_DECISION, NO_FEEDBACK
from app.kernel.jit import Kernel, jitable
from app.kernel.state import Bytes, Rows

Integers = NDArray[np.int64]


@jitable
def _arrive(cell: CellState, event: Event, splits: Integers, decision: Decision) -> Call:
    tally, split = cell.tally, event.split >= 0
    for index, each in enumerate(cell.classes):
        each.held = splits[event.split, index] if split else 0
    decision.busy = splits[event.split].sum() if event.counted else event.busy
    tally.in_shadow = event.taken >= 0
    elapsed, refusals, follows = tick(tally, event.at), -1.0, True
    decision.feedback = NO_FEEDBACK
    if event.cost >= 0:
        decision.feedback, follows = EXPIRED, False
        if event.stage_id == NO_DECISION or event.stage_id == tally.stage_id:
            decision.feedback = APPLIED
            elapsed = max(event.sojourn - tally.stage_seconds, 0.0)
            refusals, follows = replace_stage_cost(cell, event.cost)
    follows = follows and tally.decisions > 0
    timed = follows and not is_silence(tally, elapsed)
    return Call(
        event.call_class, decision.busy, elapsed, follows, timed, refusals, split, event.counted
    )


@jitable
def _bind(cell: CellState, call: Call, decision: Decision) -> bool:
    """Gives whether the capacity and the bounds settle the decision."""
    decision.admit, decision.threshold = False, bounded_threshold(cell, call.call_class)
    if call.busy >= no_room(cell, call.call_class):
        decision.reason = FULL
    elif at_limit(cell, call.call_class):
        decision.reason, decision.threshold = LIMIT, min(decision.threshold, call.busy)
    elif call.busy >= highest_threshold(cell, call.call_class):
        decision.reason = RESERVED
    else:
        decision.admit, decision.reason = True, ROOM
        return cell.classes[call.call_class].always_admit
    return True


@jitable
def _conclude(cell: CellState, call: Call, decision: Decision) -> None:
    tally, opens_stage = cell.tally, call.call_class != cell.tally.protected
    tally.shadowed += tally.in_shadow
    tally.differed += decision.holds != decision.admit
    if opens_stage:
        tally.stage_id, tally.stage_cost = tally.next_id, 0.0
    count(cell, call, decision.holds)
    if opens_stage:
        tally.stage_seconds = 0.0
    decision.decision_id = tally.next_id
    tally.next_id += 1


@jitable
def _move_count(cell: CellState, event: Event, splits: Integers) -> None:
    """A class of -1 stands for those that the cell no longer has, whose units come last."""
    change = -event.units if event.kind == ENDED else event.units
    splits[event.split, event.call_class] += change
    if event.kind != ENDED:  # so that the jump is taken neither for calls nor for their ends
        cell.tally.left_busy += change
    if event.call_class >= 0:
        cell.classes[event.call_class].held = splits[event.split, event.call_class]


def step_kernel(learner: Learner) -> Kernel:
    learn, decide, note = learner.learn, learner.decide, learner.note

    def step(
        states: Bytes,
        starts: Integers,
        splits: Integers,
        events: Rows[Event],
        decisions: Rows[Decision],
    ) -> None:
        for row, event in enumerate(events):
            cell = cell_state(states[starts[event.cell] : starts[event.cell + 1]])
            whole = len(cell.whole) > tally_size(len(cell.classes))  # in an outage it isn't
            if event.kind != ARRIVED:
                _move_count(cell, event, splits)
                if whole and event.call_class >= 0:
                    note_count(cell, event)
                continue
            decision = decisions[row]
            call = _arrive(cell, event, splits, decision)
            if whole:
                observe(cell, call)
            learn(cell, call)
            if not _bind(cell, call, decision):
                decision.admit, decision.reason = decide(cell, call)
            decision.holds = event.taken > 0 if event.taken >= 0 else decision.admit
            note(cell, call, decision.admit, decision.holds)
            if whole:
                move_phantoms(cell, call, decision.holds)
                if decision.holds:
                    note_admission(cell, call)
            _conclude(cell, call, decision)
            if event.counted:
                splits[event.split, event.call_class] = cell.classes[event.call_class].held

    return Kernel(step, "u1[::1]", "i8[::1]", "i8[:,::1]", Event, Decision)
