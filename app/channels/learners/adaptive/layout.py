"""The models that `adaptive` weighs, and where it keeps each number."""

from app.channels.learner import Shape

# Per packet, the chance that a channel's delivery ratio is drawn afresh from its prior. The last
# two models also heed shocks to the whole network: on every channel, or on the one in use.
HAZARDS = (2e-5, 4e-4, 3e-3, 1.5e-2, 1e-4, 1e-4)
SHAKES_ALL, SHAKES_ONE = 4, 5
LONGEST_REPORT = 8.0  # a report of more packets counts as no more time

# A prior has a centre, and a strength: how many packets' worth of trust the centre deserves.
STRENGTHS = (0.2, 0.5, 1.2, 2.7, 6.0, 15.0, 40.0, 200.0)
CENTRES = 5

# How many packets' worth of a channel's past still holds after it changes.
RECALLS = (0.01, 3.0, 12.0)

# Votes on these four questions come first in a device's `own` and in the pool's.
FIRST_STRENGTH = len(HAZARDS)
FIRST_CENTRE = FIRST_STRENGTH + len(STRENGTHS)
FIRST_RECALL = FIRST_CENTRE + CENTRES
MODELS = FIRST_RECALL + len(RECALLS)
QUESTIONS = (0, FIRST_STRENGTH, FIRST_CENTRE, FIRST_RECALL, MODELS)

# Then in both, the mean over channels as a weight and a weighted sum, and a count of shocks.
LEVEL_WEIGHT, LEVEL_SUM, SHOCKS = range(MODELS, MODELS + 3)
# In a device: what the fleet got on the channels that its level was measured on, its packets
# since the last shock, the arm that it last reported, and whether its rows hold a ladder.
LEVEL_EXPECTED, SINCE_SHOCK, LAST_ARM, ORDERED = range(SHOCKS + 1, SHOCKS + 5)
# In the pool: the devices heard from, the evidence for a new shock, and the slope of crowding.
DEVICES, TREMOR, CROWDING_WEIGHT, CROWDING_SUM = range(SHOCKS + 1, SHOCKS + 5)

# A device's row for an arm: the plays and acks of two runs, then their weights under each hazard.
OLD_PLAYS, OLD_ACKS, NEW_PLAYS, NEW_ACKS, RUN_WEIGHTS = range(5)

# The pool's row for an arm: its mean, its mean of late, and how long the two have agreed.
MEAN_WEIGHT, MEAN_SUM, LATE_WEIGHT, LATE_SUM, CALM = range(5)
# Then its recent choices, and sums over the outcomes of choices.
CHOICES, LOAD_WEIGHT, LOAD_SHARE, LOAD_ACKS = range(5, 9)

SHAPE = Shape(
    own=ORDERED + 1,
    per_arm=RUN_WEIGHTS + 2 * len(HAZARDS),
    pool_own=CROWDING_SUM + 1,
    pool_per_arm=LOAD_ACKS + 1,
)
