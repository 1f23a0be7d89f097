import type { Transport } from "./message.ts";

export function resendTransport(apiKey: string, baseUrl: string): Transport {
  return async ({ to, subject, text, replyTo, id }, { name, address }, signal) => {
    const from = name === "" ? address : `"${name.replace(/["\\]/g, "\\$&")}" <${address}>`;
    const response = await fetch(`${baseUrl}/emails`, {
      method: "POST",
      headers: {
        "authorization": `Bearer ${apiKey}`,
        "content-type": "application/json",
        "idempotency-key": id,
        // Resend refuses a request without one.
        "user-agent": "Postern",
      },
      body: JSON.stringify({ from, to: [to], subject, text, reply_to: replyTo }),
      redirect: "manual",
      signal,
    });
    await response.body?.cancel().catch(() => {});
    return {
      result: response.ok ? "accepted" : "failed",
      detail: `HTTP ${response.status}`,
      retryAfter: response.headers.get("retry-after") ?? undefined,
    };
  };
}
