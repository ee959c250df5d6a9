"""A Pegboard webhook. It needs `pip install standardwebhooks`.

SIGNING_SECRET=$(pegboard signing-secret acme/greeter) python webhook.py
"""

import json
import os
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from standardwebhooks import Webhook, WebhookVerificationError

signature = Webhook(os.environ["SIGNING_SECRET"])


def answer(call: dict) -> dict:
    return {"greeting": f"Hello, {call['arguments']['name']}!"}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        try:
            status, reply = 200, answer(signature.verify(body, dict(self.headers)))
        except WebhookVerificationError:
            status, reply = 401, {"error": "The signature is wrong."}
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())


ThreadingHTTPServer(("127.0.0.1", int(os.environ.get("PORT", 9000))), Handler).serve_forever()
