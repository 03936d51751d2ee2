"""The decision routes. A single request is a batch of one."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Annotated, Any

from fastapi import FastAPI
from pydantic import AfterValidator, ConfigDict, Field, TypeAdapter, ValidationError, with_config
from pydantic.json_schema import SkipJsonSchema
from typing_extensions import TypedDict

from app.admission.requests import OPERATION, RELEASE, AdmitRequest, ReleaseRequest
from app.api import answers
from app.api.direct_route import DirectRoute
from app.channels.requests import FEEDBACK_ONLY, ChooseRequest, FeedbackRequest
from app.contract import limits
from app.contract.answers import Admission, Answer, Choice, Released, Reported, Result
from app.contract.refusal import Refusal, invalid

Submit = Callable[[Sequence[Any]], Awaitable[list[Result]]]


def _batch_of(request: Any) -> Any:
    """The type of a batch's body. A bad item becomes its refusal, and the others go on."""
    adapter: TypeAdapter[Any] = TypeAdapter(request)

    def refusal(item: Any) -> Any:
        try:
            return adapter.validate_python(item)
        except ValidationError as error:
            return invalid(error)

    bad = SkipJsonSchema[Annotated[Any, AfterValidator(refusal)]]
    item: Any = Annotated[request | bad, Field(union_mode="left_to_right")]
    items = Annotated[list[item], Field(max_length=limits.BATCH_REQUESTS)]
    name, closed = f"{request.__name__}s", with_config(ConfigDict(extra="forbid"))
    return closed(TypedDict(name, {"requests": items}))  # type: ignore[operator]


def _add(app: FastAPI, path: str, summary: str, request: Any, answer: Any, submit: Submit) -> None:
    batch: Any = _batch_of(request)

    async def single(body: request) -> Answer:
        [result] = await submit((body,))
        if isinstance(result, Refusal):
            raise result
        return result

    async def several(body: batch) -> list[Result]:
        requests = body["requests"]
        valid = [each for each in requests if type(each) is dict]
        results = await submit(valid) if valid else []
        if len(valid) < len(requests):
            decided = iter(results)
            results = [next(decided) if type(each) is dict else each for each in requests]
        return results

    for suffix, endpoint, model, text in (
        ("", single, answer, summary),
        ("/batch", several, answers.Results[answer], f"{summary}: a batch, applied in order"),
    ):
        # Straight onto the application and first: an included router adds to every request.
        app.router.add_api_route(
            path + suffix,
            endpoint,
            methods=["POST"],
            summary=text,
            response_model=model,
            tags=["decisions"],
            route_class_override=DirectRoute,
        )


def add_routes(app: FastAPI) -> None:
    def admit(requests: Sequence[Any]) -> Any:
        return app.state.engine.admit(requests)

    def release(requests: Sequence[Any]) -> Any:
        for request in requests:
            request[OPERATION] = RELEASE
        return admit(requests)

    def choose(requests: Sequence[Any]) -> Any:
        return app.state.engine.choose(requests)

    def report(requests: Sequence[Any]) -> Any:
        for request in requests:
            request[FEEDBACK_ONLY] = True
        return choose(requests)

    _add(app, "/admit", "Admit a call", AdmitRequest, Admission, admit)
    _add(app, "/release", "End a counted call", ReleaseRequest, Released, release)
    _add(app, "/choose-channel", "Choose a channel", ChooseRequest, Choice, choose)
    _add(app, "/feedback", "Report an outcome", FeedbackRequest, Reported, report)
