"""The ceiling: stock FastAPI routes that parse the same bodies and do nothing."""

from fastapi import FastAPI
from pydantic import BaseModel

app = FastAPI()


class Stage(BaseModel):
    cost: float
    sojourn: float


class Call(BaseModel):
    cell_id: str
    busy: int
    call_type: str
    request_id: str
    feedback: Stage


class Outcome(BaseModel):
    channel: int
    ack: bool


class Packet(BaseModel):
    network_id: str
    device_id: str
    request_id: str
    feedback: Outcome


@app.post("/admit")
async def admit(call: Call) -> dict[str, bool]:
    return {"admit": True}


@app.post("/choose-channel")
async def choose_channel(packet: Packet) -> dict[str, int]:
    return {"channel": 1}


class Report(Outcome):
    network_id: str
    device_id: str
    request_id: str


@app.post("/feedback")
async def feedback(report: Report) -> dict[str, str]:
    return {"feedback": "applied"}
