"""A cell's words: the thresholds, the tally, a row per class, then what its learner keeps."""

from typing import NamedTuple

from app.kernel.jit import Floats, jitable

(
    CAPACITY,
    PROTECTED,  # the class that a guard never holds back, or -1 in a cell of one class
    RNG,
    NEXT_ID,
    DECISIONS,
    TOTAL_COST,  # of all refused calls
    SEEN_AT,  # the last request's `at`
    CLOCK,  # the latest `at` that is believed
    GAP,  # the usual seconds between requests that aren't simultaneous
    LEFT_BUSY,  # units in use just after the last call
    STAGE_ID,  # a stage runs from one new call to the next; this is the decision that opened it
    STAGE_COST,
    STAGE_SECONDS,
    FEEDBACKS,
    UNEXPLAINED,  # units by which `busy` rose with no reported call
    UNSEEN_REFUSALS,  # of the protected class, known only from feedback
    USUAL_REFUSALS,  # of those, in one stage
    RECENT_CALLS,
    LATEST_CALLS,
    LATEST_SECONDS,
    SHADOWED,  # calls that came with `taken`
    DIFFERED,  # those where the advice was otherwise
    TALLY_WORDS,
) = range(23)

# A class's row. RECENT counts cover thousands of calls, and LATEST ones hundreds.
(
    WEIGHT,
    UNITS,
    CAP,  # `max_blocking`, or 1
    OFFERED,
    BLOCKED,
    RECENT_OFFERED,
    RECENT_BLOCKED,
    RECENT_CLOSED,  # calls of any class that found the cell closed to this one
    LATEST_OFFERED,
    CLASS_WORDS,
) = range(10)

# The first word is the number of classes.
THRESHOLDS = 1


class Cell(NamedTuple):
    thresholds: Floats  # per class: admit while `busy` is lower
    tally: Floats
    classes: Floats  # a row per class
    own: Floats  # the learner's; its parameters come first


@jitable
def common_words(classes: int) -> int:
    return THRESHOLDS + classes + TALLY_WORDS + classes * CLASS_WORDS


@jitable
def cell_view(words: Floats) -> Cell:
    classes = int(words[0])
    tally = THRESHOLDS + classes
    rows, own = tally + TALLY_WORDS, common_words(classes)
    return Cell(
        words[THRESHOLDS:tally],
        words[tally:rows],
        words[rows:own].reshape((classes, CLASS_WORDS)),
        words[own:],
    )


@jitable
def no_room(cell: Cell, call_class: int) -> int:
    """The lowest `busy` at which a call of this class doesn't fit."""
    return int(cell.tally[CAPACITY] - cell.classes[call_class, UNITS]) + 1
