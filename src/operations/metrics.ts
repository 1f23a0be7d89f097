import { Gauge, Registry } from "prom-client";
import type { EventLog } from "../events/log/event_log.ts";
import { logExpiry } from "../events/log/keys.ts";
import { fileTrash } from "../forms/attachments/vault.ts";
import { contentExpiry, UNDELIVERED_COUNTS } from "../forms/submissions/receipt.ts";
import { SECOND } from "../platform/clock.ts";
import type { Platform } from "../platform/platform.ts";
import { counterValue } from "../platform/store/store.ts";
import { deliveryExpiry } from "../webhooks/history/delivery_store.ts";
import type { Registry as Webhooks } from "../webhooks/managing/registry.ts";
import { outlineWebhook } from "../webhooks/managing/views.ts";
import { STATUSES } from "../webhooks/webhook.ts";

type Parts = Platform & { registry: Webhooks; eventLog: EventLog };

const PURGES = {
  events: logExpiry,
  deliveries: deliveryExpiry,
  submissions: contentExpiry,
  files: fileTrash,
};

/** This process's counters, then the state of the whole installation as the store has it now. */
export async function metricsResponse(parts: Parts): Promise<Response> {
  const { store, clock, meters } = parts;
  const state = new Registry();
  const gauge = (name: string, help: string, ...labelNames: string[]): Gauge =>
    new Gauge({ name: `postern_${name}`, help, labelNames, registers: [state] });

  const webhooks = gauge("webhooks", "Webhooks in each status.", "status");
  const backlog = gauge("backlog_events", "Events that webhooks have yet to reach.", "status");
  const oldest = gauge(
    "oldest_waiting_event_seconds",
    "Age of the oldest of those events.",
    "status",
  );
  const failing = gauge("webhooks_failing", "Active webhooks whose last attempt failed.");
  const tallies = new Map(STATUSES.map((status) => [status, { count: 0, behind: 0, age: 0 }]));
  for await (const found of parts.registry.everywhere()) {
    const { status, events_behind, oldest_waiting_at, consecutive_failures } = await outlineWebhook(
      parts,
      found,
    );
    const tally = tallies.get(status)!;
    tally.count++;
    tally.behind += events_behind;
    if (oldest_waiting_at) {
      tally.age = Math.max(tally.age, clock.now() - Date.parse(oldest_waiting_at));
    }
    if (status === "active" && consecutive_failures > 0) failing.inc();
  }
  for (const [status, { count, behind, age }] of tallies) {
    webhooks.set({ status }, count);
    backlog.set({ status }, behind);
    oldest.set({ status }, age / SECOND);
  }

  const undelivered = gauge(
    "undelivered_submissions",
    "Kept submissions with a delivery that ended undelivered.",
  );
  for await (const { value } of store.scan<Deno.KvU64>(UNDELIVERED_COUNTS)) {
    undelivered.inc(counterValue(value));
  }

  const lag = gauge("purge_lag_seconds", "How long the oldest due deletion has waited.", "of");
  for (const [of, index] of Object.entries(PURGES)) {
    const [first] = await index.first(store, 1, clock.now());
    lag.set({ of }, first ? (clock.now() - first.at) / SECOND : 0);
  }

  const text = await Registry.merge([meters.registry, state]).metrics();
  return new Response(text, { headers: { "content-type": state.contentType } });
}
