"""Every cell learner, by the name that a cell's `algorithm` gives it."""

from app.admission.learner import Learner
from app.admission.learners.complete_sharing import COMPLETE_SHARING
from app.admission.learners.fitted.learner import FITTED
from app.admission.learners.guard import GUARD
from app.admission.learners.imaq import IMAQ
from app.admission.step import step_kernel

DEFAULT = "fitted"
FIXED_THRESHOLDS = "guard"  # its kernel follows any cell's thresholds, and needs only the tally

LEARNERS: dict[str, Learner] = {
    "fitted": FITTED,
    "imaq": IMAQ,
    "guard": GUARD,
    "complete-sharing": COMPLETE_SHARING,
}

STEPS = {name: step_kernel(learner) for name, learner in LEARNERS.items()}
