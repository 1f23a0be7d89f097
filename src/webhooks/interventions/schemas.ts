// What the API takes and answers when an owner steps in.
import { z } from "zod";
import { typeName } from "../../events/catalog/event_type.ts";
import { instant } from "../../platform/http/validation.ts";
import { webhookView } from "../managing/schemas.ts";

export const testInput = z.strictObject({ type: typeName.default("webhook.ping") });

const BACKWARD = { path: ["until"], message: "Give a time that is not before since" };

function runsForward({ since, until }: { since?: number; until?: number }): boolean {
  return (since ?? -Infinity) <= (until ?? Infinity);
}

export const replayInput = z.strictObject({
  since: instant.optional().describe("From the first event stored at this time or later."),
  after: z.string().max(200).optional().describe("From a `next_cursor` of the feed."),
  until: instant.optional().describe("Only events stored before this time."),
  dry_run: z.boolean().optional().describe('Sends nothing, and answers 200 with `{"events": n}`.'),
}).refine(
  ({ since, after }) => (since === undefined) !== (after === undefined),
  "Give either since or after",
).refine(runsForward, BACKWARD);
export type ReplayInput = z.output<typeof replayInput>;

export const periodInput = z.strictObject({
  since: instant.optional().describe("Only events stored at this time or later."),
  until: instant.optional().describe("Only events stored before this time."),
}).refine(runsForward, BACKWARD);
export type PeriodInput = z.output<typeof periodInput>;

const nothingToSend = z.string().nullable().describe("Says so when there is nothing to send.");

export const replayCount = z.object({
  events: z.int().describe("How many events the replay sends."),
});
export type ReplayCount = z.output<typeof replayCount>;

export const replayView = webhookView.extend({
  replay_events: replayCount.shape.events,
  message: nothingToSend,
});
export type ReplayView = z.output<typeof replayView>;

export const redeliveryView = webhookView.extend({
  redelivering: z.object({ deliveries: z.int(), events: z.int() })
    .describe("The failed deliveries that will be sent again, and the events in them."),
  message: nothingToSend,
});
export type RedeliveryView = z.output<typeof redeliveryView>;
