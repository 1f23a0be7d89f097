import assert from "node:assert/strict";
import { Webhook } from "standardwebhooks";
import type { Page } from "../../src/platform/http/paging.ts";
import type { NewWebhookView } from "../../src/webhooks/managing/schemas.ts";
import type { DeliveryView } from "../../src/webhooks/tracing/schemas.ts";
import type { CallApi } from "../support/api.ts";
import { startReceiver } from "../support/receiver.ts";
import { until } from "../support/until.ts";

interface Event {
  id: string;
  type: string;
  sequence: number;
}

const TYPES = ["card.created", "card.updated", "card.published", "card.archived"];
const FAILING_REQUEST = 2;

/** Publishes four events to a receiver that fails once, and shows them arrive signed and in order. */
export async function showEvents(api: CallApi): Promise<void> {
  const accepted: string[] = [];
  let requests = 0;
  await using receiver = startReceiver(({ text, headers }) => {
    // Throws unless the signature is right.
    const { id, type, sequence } = new Webhook(webhook.secret).verify(text, headers) as Event;
    const fails = ++requests === FAILING_REQUEST;
    const outcome = fails ? "503 on purpose; the rest wait about 5 s for the retry" : "204";
    console.log(`  #${sequence} ${type.padEnd(14)} ${id}  verified, answered ${outcome}`);
    if (!fails) accepted.push(id);
    return fails ? 503 : 204;
  });

  const webhook = await api<NewWebhookView>("POST", "/v1/webhooks", {
    url: receiver.url,
    events: ["card.*"],
  });
  console.log(`A receiver on ${receiver.url} subscribes to card.*.`);

  console.log(`Publishing ${TYPES.join(", ")}.\n`);
  const published: string[] = [];
  for (const type of TYPES) {
    const { id } = await api<Pick<Event, "id">>("POST", "/v1/events", {
      type,
      object: { type: "card", id: "card_1" },
      data: { card: { id: "card_1", title: "Shipping times" } },
    });
    published.push(id);
  }

  let deliveries: DeliveryView[] = [];
  await until("every delivery", async () => {
    deliveries =
      (await api<Page<DeliveryView>>("GET", `/v1/webhooks/${webhook.id}/deliveries`)).data;
    return deliveries.filter(({ status }) => status === "delivered").length === TYPES.length;
  });

  console.log("\nPostern's own record:");
  for (const { sequence, status, attempts } of deliveries.toReversed()) {
    console.log(
      `  #${sequence} ${status}: ${attempts.map(({ status }) => status).join(", then ")}`,
    );
  }

  assert.deepEqual(accepted, published);
  console.log(`\nAll ${accepted.length} events arrived in order, verified by standardwebhooks.`);
}
