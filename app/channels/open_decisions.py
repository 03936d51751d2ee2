"""A device's latest decisions, kept so that late feedback finds its arm and counts once."""

from app.kernel.jit import Floats, jitable

HELD = 16
_ANSWERED_KEPT = 4  # to tell a duplicate; the other 12 places can all be open decisions
_OLDEST = 2.0**24  # float32 counts no further

# A row: decisions made since (1 for the newest, 0 for an empty row), the arm, the learner's note.
# The arm is stored as -1 - arm once its outcome has come.
AGE, _ARM, NOTE = range(3)
COLUMNS = 3


@jitable
def remember(table: Floats, arm: int, note: float) -> None:
    empty, oldest_open, oldest_answered, answered = -1, -1, -1, 0
    for row in range(HELD):
        age = table[row, AGE]
        if age == 0 or age >= _OLDEST:
            table[row, AGE] = 0
            empty = row
            continue
        table[row, AGE] = age + 1
        if table[row, _ARM] < 0:
            answered += 1
            if oldest_answered < 0 or age >= table[oldest_answered, AGE]:
                oldest_answered = row
        elif oldest_open < 0 or age >= table[oldest_open, AGE]:
            oldest_open = row
    row = empty if empty >= 0 else oldest_answered if answered > _ANSWERED_KEPT else oldest_open
    table[row, AGE], table[row, _ARM], table[row, NOTE] = 1, arm, note


@jitable
def find(table: Floats, age: float) -> int:
    """The row of the decision of that age, or -1."""
    for row in range(HELD):
        if age > 0 and table[row, AGE] == age:
            return row
    return -1


@jitable
def newest_open(table: Floats, arm: int) -> int:
    """The row of the newest unanswered decision for that arm, or -1."""
    newest = -1
    for row in range(HELD):
        age = table[row, AGE]
        if age > 0 and table[row, _ARM] == arm and (newest < 0 or age < table[newest, AGE]):
            newest = row
    return newest


@jitable
def close(table: Floats, row: int) -> int:
    """Mark a decision as answered. Gives its arm, or -1 if it was answered before."""
    arm = int(table[row, _ARM])
    if arm < 0:
        return -1
    table[row, _ARM] = -1 - arm
    return arm
