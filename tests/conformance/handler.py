"""An ordinary webhook for the items in manifest.yaml."""

import asyncio
import base64
import io
import json
import secrets
import wave

from aiohttp import web

from servers.catalog import contents
from tests.fixtures.calling import RICH, rich


def form(message, **fields):
    return {"message": message, "fields": {name: {"type": kind} for name, kind in fields.items()}}


def sampling(text):
    messages = [{"role": "user", "content": {"type": "text", "text": text}}]
    return {"method": "sampling/createMessage", "params": {"messages": messages, "maxTokens": 100}}


def titled(*values):
    return [{"const": value, "title": value.title()} for value in values]


NAME = form("What is your name?", name="string")
ROOTS = {"method": "roots/list", "params": {}}
OPTIONS = ["option1", "option2", "option3"]
DEFAULTS = {
    "name": {"type": "string", "default": "John Doe"},
    "age": {"type": "integer", "default": 30},
    "score": {"type": "number", "default": 95.5},
    "status": {"type": "string", "enum": ["active", "inactive", "pending"], "default": "active"},
    "verified": {"type": "boolean", "default": True},
}
CHOICES = {
    "untitledSingle": {"type": "string", "enum": OPTIONS},
    "titledSingle": {"type": "string", "oneOf": titled("value1", "value2", "value3")},
    "legacyEnum": {"type": "string", "enum": ["opt1", "opt2"], "enumNames": ["One", "Two"]},
    "untitledMulti": {"type": "array", "items": {"type": "string", "enum": OPTIONS}},
    "titledMulti": {"type": "array", "items": {"anyOf": titled("value1", "value2", "value3")}},
}
# The questions of each round.
ROUNDS = {
    "test_sampling": [{"model": sampling("Say something.")}],
    "test_missing_capability": [{"model": sampling("Say something.")}],
    "test_elicitation": [{"user": form("Who are you?", username="string", email="string")}],
    "test_streaming_elicitation": [{"user_name": NAME}],
    "test_elicitation_sep1034_defaults": [{"user": {"message": "Check these.", "fields": DEFAULTS}}],
    "test_elicitation_sep1330_enums": [{"user": {"message": "Choose.", "fields": CHOICES}}],
    "test_input_required_result_elicitation": [{"user_name": NAME}],
    "test_input_required_result_sampling": [{"capital_question": sampling("What is the capital of France?")}],
    "test_input_required_result_list_roots": [{"client_roots": ROOTS}],
    "test_input_required_result_request_state": [{"confirm": form("Please confirm", ok="boolean")}],
    "test_input_required_result_tampered_state": [{"confirm": form("Please confirm", ok="boolean")}],
    "test_input_required_result_multiple_inputs": [
        {"user_name": NAME, "greeting": sampling("Generate a greeting"), "client_roots": ROOTS}
    ],
    "test_input_required_result_multi_round": [{"step1": NAME}, {"step2": form("Colour?", color="string")}],
    "test_input_required_result_prompt": [{"user_context": form("What context?", context="string")}],
    "confirm_delete": [{"confirm": form("Delete it?", confirm="boolean")}],
    "multi_input": [{"user_name": NAME, "confirm": form("Go on?", confirm="boolean")}],
}


def silence():
    sound = io.BytesIO()
    with wave.open(sound, "wb") as writer:
        writer.setparams((1, 2, 8000, 0, "NONE", ""))
        writer.writeframes(bytes(160))
    return sound.getvalue()


def embedded(uri):
    return {"type": "resource", "resource": {"uri": uri, "mimeType": "text/plain", "text": "Embedded."}}


async def streamed(received, *objects):
    response = web.StreamResponse(headers={"content-type": RICH})
    await response.prepare(received.request)
    for each in (*objects, {"text": "Done."}):
        await response.write(json.dumps(each).encode() + b"\n")
        await asyncio.sleep(0.02)
    return response


async def handle(site, received):
    call = received.json
    name, arguments, answers = call["name"], call["arguments"], call["answers"]
    rounds = ROUNDS.get(name, [])
    if name == "test_input_required_result_capabilities":
        offers = {"elicitation": NAME, "sampling": sampling("Say something.")}
        rounds = [{ability: question for ability, question in offers.items() if ability in call["can"]}]
    for questions in rounds:
        if unanswered := {key: question for key, question in questions.items() if key not in answers}:
            return rich({"ask": unanswered, "state": "state-ok"})
    if answers:
        return f"Answered ({call['state']}): {json.dumps(answers)}"

    def pixel():
        resource = site.item("resource", "test://static-binary")
        return contents.fetch(site.server, resource.definition.content)

    match name:
        case "test_image_content":
            return web.Response(body=pixel(), content_type="image/png")
        case "test_audio_content":
            return web.Response(body=silence(), content_type="audio/wav")
        case "test_embedded_resource":
            return rich({"result": {"content": [embedded("test://embedded-resource")]}})
        case "test_multiple_content_types":
            image = {"type": "image", "data": base64.b64encode(pixel()).decode(), "mimeType": "image/png"}
            blocks = [
                {"type": "text", "text": "Three kinds:"},
                image,
                embedded("test://mixed-content-resource"),
            ]
            return rich({"result": {"content": blocks}})
        case "test_prompt_with_embedded_resource":
            return rich(
                {"result": {"messages": [{"role": "user", "content": embedded(arguments["resourceUri"])}]}}
            )
        case "test_tool_with_logging" | "test_logging_tool":
            return await streamed(received, *({"log": step} for step in ("Started", "Working", "Finished")))
        case "test_tool_with_progress":
            return await streamed(received, *({"progress": done, "total": 100} for done in (0, 50, 100)))
        case "test_error_handling" | "failing_job":
            return web.Response(status=500, text="This always fails.")
        case "protocol_error_job":
            return web.Response(text="{oops", content_type=RICH)
        case "test_trigger_tool_change":
            site.tool("edited", description=secrets.token_hex(4))
        case "test_trigger_prompt_change":
            site.prompt("edited", "Hello.", description=secrets.token_hex(4))
        case "slow_compute":
            await asyncio.sleep(arguments.get("seconds", 0))
        case "greet":
            return f"Hello, {arguments.get('name')}!"
        case "template":
            return {"id": arguments["id"], "templateTest": True}
    return "This is a simple text response for testing."
