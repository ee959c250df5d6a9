"""Brings a legacy client's answers and cancellations to the process that runs its call."""

import asyncio
import secrets
from typing import Any

from cryptography.fernet import InvalidToken

from servers.calls.call import Stopped
from servers.calls.models import Outcome
from servers.core import bus, crypto, database, jsontext, limits
from servers.core.jsontext import JSON
from servers.core.loop import per_loop, spawn
from servers.endpoint.http import Http, event
from servers.protocol.messages import RequestId

ANSWERED = "answered"
CANCELLED = "cancelled"

_FORWARD = f"""
INSERT INTO endpoint_relay (question, body, created_at) VALUES (%s, %s, now()) ON CONFLICT DO NOTHING
RETURNING pg_notify('{bus.CHANNEL}', json_build_array('{ANSWERED}', question)::text) IS NULL
"""


def _question_in(session_id: str, request_id: RequestId | None) -> str | None:
    """Our requests' ids are sealed, so that only the answer to a real question is ever stored."""
    try:
        asked_of, question = crypto.unseal(str(request_id), "question", limits.ANSWER_SECONDS)
    except InvalidToken:
        return None
    return str(question) if asked_of == session_id else None


class Relay:
    def __init__(self) -> None:
        # The task of each request in flight, by session and id.
        self.running: dict[tuple[str, RequestId], asyncio.Task[Any]] = {}
        self.cancelled: set[asyncio.Task[Any]] = set()
        self._questions: dict[str, asyncio.Future[JSON]] = {}
        # The request whose stream each question was sent on.
        self._asked_on: dict[str, Http] = {}
        bus.get_bus().on(ANSWERED, self._hear_answer)
        bus.get_bus().on(CANCELLED, self._cancel_here)

    async def ask(self, session_id: str, http: Http, requests: JSON) -> JSON:
        if http.gone or not http.takes_streams:
            raise Stopped(
                Outcome.FAILED, "client cannot answer", "The client has no stream open to be asked on."
            )
        questions = {key: secrets.token_hex(8) for key in requests}
        self._questions |= {
            question: asyncio.get_running_loop().create_future() for question in questions.values()
        }
        self._asked_on |= dict.fromkeys(questions.values(), http)
        try:
            async with asyncio.timeout(limits.ANSWER_SECONDS):
                for key, request in requests.items():
                    request_id = crypto.seal([session_id, questions[key]], "question")
                    await http.stream(event({"jsonrpc": "2.0", "id": request_id, **request}))
                return {
                    key: _result_of(await self._questions[question]) for key, question in questions.items()
                }
        except TimeoutError:
            message = f"The client gave no answer in {limits.ANSWER_SECONDS // 60} minutes."
            raise Stopped(Outcome.FAILED, "no answer", message) from None
        finally:
            for question in questions.values():
                del self._questions[question]
                del self._asked_on[question]

    def give_up_on_clients_that_left(self) -> None:
        """For a process that is stopping, which would otherwise wait minutes for their answers."""
        for question, http in self._asked_on.items():
            if http.gone:
                self._settle(question, {"error": {"message": "It had disconnected when Pegboard stopped."}})

    async def answer(self, session_id: str, request_id: RequestId | None, response: JSON) -> None:
        question = _question_in(session_id, request_id)
        if question in self._questions:
            self._settle(question, response)
        elif question:
            await database.query(_FORWARD, [question, crypto.seal(response)])

    def _settle(self, question: str, response: JSON) -> None:
        if (future := self._questions.get(question)) and not future.done():
            future.set_result(response)

    def _hear_answer(self, question: str) -> None:
        if question in self._questions:
            spawn(self._fetch_answer(question))

    async def _fetch_answer(self, question: str) -> None:
        for (body,) in await database.query(
            "SELECT body FROM endpoint_relay WHERE question = %s", [question]
        ):
            self._settle(question, crypto.unseal(body))

    async def cancel(self, session_id: str, request_id: Any) -> None:
        if type(request_id) in (str, int) and not self._cancel_here(session_id, request_id):  # noqa: SIM102
            if len(jsontext.encode(request_id)) < 4000:
                await bus.publish_now(CANCELLED, session_id, request_id)

    def _cancel_here(self, session_id: str, request_id: RequestId) -> bool:
        if task := self.running.pop((session_id, request_id), None):
            self.cancelled.add(task)
            task.cancel()
        return task is not None


def _result_of(response: JSON) -> JSON:
    match response:
        case {"result": dict(result)}:
            return result
        case {"error": {"message": str(message)}}:
            said = f"The client could not answer: {message[:500]}"
        case _:
            said = "The client's answer is not valid."
    raise Stopped(Outcome.FAILED, "client did not answer", said)


relay = per_loop(Relay)
