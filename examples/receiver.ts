// A receiver that verifies each delivery with the official Standard Webhooks library.
// Usage: deno task receiver whsec_… [port]
import { Webhook } from "standardwebhooks";

const [secret = "", port = "9000"] = Deno.args;
if (!secret.startsWith("whsec_")) {
  console.error("Give the secret from POST /v1/webhooks: deno task receiver whsec_… [port]");
  Deno.exit(2);
}
const verifier = new Webhook(secret);

Deno.serve({ hostname: "127.0.0.1", port: Number(port) }, async (request) => {
  // The signature covers the exact bytes, so verify before parsing.
  const body = await request.text();
  try {
    verifier.verify(body, Object.fromEntries(request.headers));
  } catch (error) {
    console.error("Refused:", (error as Error).message);
    return new Response("Bad signature", { status: 401 });
  }
  console.log("Verified:", body);
  return new Response(null, { status: 204 });
});
