// A Pegboard webhook. It needs `npm install standardwebhooks`.
//
// SIGNING_SECRET=$(pegboard signing-secret acme/greeter) node webhook.mjs
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { Webhook, WebhookVerificationError } from "standardwebhooks";

const signature = new Webhook(process.env.SIGNING_SECRET);

function answer(call) {
  return { greeting: `Hello, ${call.arguments.name}!` };
}

createServer(async (request, response) => {
  let status = 200;
  let reply;
  try {
    reply = answer(signature.verify(await text(request), request.headers));
  } catch (error) {
    status = error instanceof WebhookVerificationError ? 401 : 500;
    reply = { error: error.message };
  }
  response.writeHead(status, { "Content-Type": "application/json" }).end(JSON.stringify(reply));
}).listen(process.env.PORT ?? 9000, "127.0.0.1");
