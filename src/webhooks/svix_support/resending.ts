// Svix's "resend" and "recover", made of Postern's redeliveries and replays.
import { type Actor, refuseReadOnly } from "../../access/actor.ts";
import { findEvent } from "../../events/feed.ts";
import { ApiError } from "../../platform/errors.ts";
import type { EventId, WebhookId } from "../../platform/ids.ts";
import { wasStoredIn } from "../history/delivery.ts";
import { readOpen } from "../history/delivery_store.ts";
import { type Interventions, notRedeliverable } from "../interventions/interventions.ts";
import { assertRoomForCommand } from "../interventions/waiting_commands.ts";
import { replaySpans } from "../lanes/state/cursor.ts";
import type { WebhookParts } from "../managing/parts.ts";
import { revise } from "../managing/registry.ts";
import { selects } from "../selection.ts";
import { eventStatusAt } from "../tracing/event_deliveries.ts";
import { cameWhileDisabled, type Period } from "../webhook.ts";

type Parts = WebhookParts & { interventions: Interventions };

/**
 * Sends an event to a webhook again, or for the first time if the webhook did not get it then but
 * selects it now. Does nothing if the event is still waiting for its turn.
 */
export async function resendEvent(
  parts: Parts,
  actor: Actor,
  id: WebhookId,
  eventId: EventId,
): Promise<void> {
  const { registry, catalog, interventions } = parts;
  refuseReadOnly(actor);
  const current = await registry.find(actor, id);
  const event = await findEvent(parts, actor, eventId);
  if (event.erased) throw new ApiError(409, "events.erased", "This event's data has been erased.");
  const { webhook } = current;
  const status = await eventStatusAt(parts, current, event);
  if (status === "waiting" && cameWhileDisabled(webhook, event.position)) {
    throw notRedeliverable(
      "This event came while the endpoint was disabled. Enable it, then resend.",
    );
  }
  if (status === "waiting") return;
  if (status !== "not_subscribed") {
    await interventions.redeliver(actor, webhook.id, status.id);
    return;
  }
  if (!selects(webhook, event, await catalog.of(actor.orgId))) {
    throw notRedeliverable(
      "The webhook's events, channels, filter or access do not include this event.",
    );
  }
  const span = { after: event.position - 1, through: event.position };
  await registry.change(actor, webhook.id, (current, transaction) => {
    assertRoomForCommand(replaySpans(current.lane.cursor), "replays");
    revise(transaction, current, {}, { kind: "replay", span });
  });
}

/**
 * Sends a period's failed deliveries again. If a delivery of the period is waiting for a retry,
 * this also makes all of the webhook's retries due now.
 */
export async function recover(
  { store, registry, interventions }: Parts,
  actor: Actor,
  id: WebhookId,
  period: Period,
): Promise<void> {
  const { id: webhookId } = await interventions.redeliverFailed(actor, id, {
    since: period.since ?? undefined,
    until: period.until ?? undefined,
  });
  const open = await readOpen(store, [actor.orgId, webhookId]);
  if (!open.some((each) => each.status === "retrying" && wasStoredIn(period, each))) return;
  await registry.change(
    actor,
    webhookId,
    (current, transaction) => revise(transaction, current, {}, { kind: "retry_now" }),
  );
}
