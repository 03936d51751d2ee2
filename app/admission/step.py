"""Calls to many cells of one algorithm, in order: take the feedback, learn, decide, count."""

import numpy as np
from numpy.typing import NDArray

from app.admission.layout import (
    DECISIONS,
    DIFFERED,
    NEXT_ID,
    PROTECTED,
    SHADOWED,
    STAGE_COST,
    STAGE_ID,
    STAGE_SECONDS,
    Cell,
    cell_view,
    no_room,
)
from app.admission.learner import FULL, Call, Learner
from app.admission.learner import REASONS as REASONS
from app.admission.tally import count, is_silence, is_wild_cost, replace_stage_cost, tick
from app.contract.feedback import APPLIED, EXPIRED, NO_DECISION, NO_FEEDBACK
from app.kernel.jit import Floats, Kernel, jitable

# The columns of a call. Its cell is `cells[START:END]`, and SPLIT is a row of `splits`. TAKEN,
# SPLIT, COST and SOJOURN are -1 when not given. PREVIOUS is the feedback's decision id.
START, END, CLASS, BUSY, AT, TAKEN, SPLIT, COST, SOJOURN, PREVIOUS = range(10)
CALL_COLUMNS = 10

# The columns of an answer: 1 to admit, an index of REASONS, the decision's id, and the feedback's
# status.
ADMIT, REASON, ISSUED, STATUS = range(4)
ANSWER_COLUMNS = 4


@jitable
def _arrive(cell: Cell, request: Floats, split: Floats) -> tuple[Call, int]:
    """The call as a learner sees it, and the status of its feedback."""
    tally, call_class = cell.tally, int(request[CLASS])
    elapsed, unseen_refusals, status = tick(tally, request[AT]), -1.0, NO_FEEDBACK
    if request[COST] >= 0:
        status = EXPIRED
        if request[PREVIOUS] == NO_DECISION or request[PREVIOUS] == tally[STAGE_ID]:
            status = APPLIED
            elapsed = max(request[SOJOURN] - tally[STAGE_SECONDS], 0.0)
            unseen_refusals = replace_stage_cost(cell, request[COST])
    follows = (
        tally[DECISIONS] > 0 and status != EXPIRED and not is_wild_cost(tally, unseen_refusals)
    )
    timed = follows and not is_silence(tally, elapsed)
    busy, shadowed = int(request[BUSY]), request[TAKEN] >= 0
    return Call(call_class, busy, elapsed, follows, timed, unseen_refusals, shadowed, split), status


def step_kernel(learner: Learner) -> Kernel:
    learn, decide, note = learner.learn, learner.decide, learner.note

    def step(cells: Floats, calls: Floats, splits: Floats, answers: NDArray[np.int64]) -> None:
        for row in range(len(calls)):
            request = calls[row]
            cell = cell_view(cells[int(request[START]) : int(request[END])])
            tally = cell.tally
            split = splits[int(request[SPLIT])] if request[SPLIT] >= 0 else request[:0]
            call, status = _arrive(cell, request, split)
            learn(cell, call)

            advised, reason = False, FULL
            if call.busy < no_room(cell, call.call_class):
                advised, reason = decide(cell, call)
            admitted = advised
            if call.shadowed:
                admitted = request[TAKEN] > 0
                tally[SHADOWED] += 1
                if admitted != advised:
                    tally[DIFFERED] += 1
            note(cell, call, advised, admitted)

            if call.call_class != tally[PROTECTED]:
                tally[STAGE_ID], tally[STAGE_COST] = tally[NEXT_ID], 0.0
            count(cell, call, admitted)
            if call.call_class != tally[PROTECTED]:
                tally[STAGE_SECONDS] = 0.0
            answers[row, ADMIT], answers[row, REASON] = int(advised), reason
            answers[row, ISSUED], answers[row, STATUS] = int(tally[NEXT_ID]), status
            tally[NEXT_ID] += 1

    return Kernel(step, "f8[::1]", "f8[:,::1]", "f8[:,::1]", "i8[:,::1]")
