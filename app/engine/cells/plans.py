"""Plans are made one at a time, in a thread whose kernels let decisions go on beside it."""

import asyncio
from collections.abc import Callable

from app.admission.planning.plan import Plan
from app.contract.refusal import TryAgain

_MOST_WAITING = 16


class Plans:
    def __init__(self) -> None:
        self._turn, self._waiting = asyncio.Lock(), asyncio.Semaphore(_MOST_WAITING)

    async def make(self, plan: Callable[[], Plan]) -> Plan:
        if self._waiting.locked():
            raise TryAgain("overloaded: too many plans are waiting")
        async with self._waiting, self._turn:
            return await asyncio.to_thread(plan)
