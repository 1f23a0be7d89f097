import type { Actor } from "../../access/actor.ts";
import { audit } from "../../access/audit/record.ts";
import { readingStart } from "../../events/cursor.ts";
import type { WebhookId } from "../../platform/ids.ts";
import { partsToReplay, replaySpans } from "../lanes/state/cursor.ts";
import { aboutWebhook } from "../managing/audit.ts";
import { countSelected } from "../managing/counting.ts";
import type { WebhookParts } from "../managing/parts.ts";
import { revise, reviseOnce } from "../managing/registry.ts";
import type { WebhookView } from "../managing/schemas.ts";
import { viewWithWaiting } from "../managing/views.ts";
import type { Span } from "../webhook.ts";
import type { ReplayCount, ReplayInput, ReplayView } from "./schemas.ts";
import { assertRoomForCommand } from "./waiting_commands.ts";

export const NOTHING_TO_REPLAY =
  "There is nothing to replay: the webhook has passed no event of that time that it would get.";

/**
 * A replay has a webhook go over part of the log again. It is a command in the webhook's record,
 * which `applyCommands` hands to the lane's cursor (`lanes/state/cursor.ts`).
 */
export class Replays {
  constructor(private readonly parts: WebhookParts) {}

  /** Starts a replay. Events that the webhook has yet to be sent are still sent as usual. */
  async start(actor: Actor, id: WebhookId, input: ReplayInput): Promise<ReplayView> {
    const { webhookId, span, events } = await this.#plan(actor, id, input);
    const replaying = await this.parts.registry.change(
      actor,
      webhookId,
      (current, transaction) =>
        reviseOnce(actor, transaction, "replay", current, () => {
          if (events === 0) return current;
          assertRoomForCommand(replaySpans(current.lane.cursor), "replays");
          audit(this.parts, transaction, actor, {
            action: "webhook.replayed",
            ...aboutWebhook(current.webhook),
            details: { events },
          });
          return revise(transaction, current, {}, { kind: "replay", span });
        }),
    );
    const message = events > 0 ? null : NOTHING_TO_REPLAY;
    return { ...await viewWithWaiting(this.parts, replaying), replay_events: events, message };
  }

  async count(actor: Actor, id: WebhookId, input: ReplayInput): Promise<ReplayCount> {
    return { events: (await this.#plan(actor, id, input)).events };
  }

  /** Cancels the rest of a replay. Events in flight or waiting for a retry are still sent. */
  async cancel(actor: Actor, id: WebhookId): Promise<WebhookView> {
    const cancelled = await this.parts.registry.change(actor, id, (current, transaction) => {
      if (current.lane.cursor.replay === null) return current;
      return revise(transaction, current, {}, { kind: "cancel_replay" });
    });
    return viewWithWaiting(this.parts, cancelled);
  }

  /**
   * Finds the span to replay and counts its events. The span ends at the lane's cursor at the
   * latest, because later events will be sent anyway.
   */
  async #plan(
    actor: Actor,
    id: WebhookId,
    { since, after, until }: ReplayInput,
  ): Promise<{ webhookId: WebhookId; span: Span; events: number }> {
    const { registry, eventLog } = this.parts;
    const { webhook, lane } = await registry.find(actor, id);
    const start = await readingStart(eventLog, actor.orgId, since, after);
    const end = until === undefined
      ? lane.cursor
      : await eventLog.placeBeforeTime(actor.orgId, until);
    const span = { after: start.position, through: Math.min(end.position, lane.cursor.position) };
    let events = 0;
    for (const part of partsToReplay(lane.cursor, span)) {
      events += (await countSelected(this.parts, webhook, part)).count;
    }
    return { webhookId: webhook.id, span, events };
  }
}
