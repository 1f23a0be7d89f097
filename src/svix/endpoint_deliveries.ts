import { z } from "zod";
import { typeName } from "../events/catalog/event_type.ts";
import { DAY, isoTime, MINUTE } from "../platform/clock.ts";
import { invalidField } from "../platform/errors.ts";
import { instant, queryInstant } from "../platform/http/validation.ts";
import { recover } from "../webhooks/svix_support/resending.ts";
import { statisticsOf } from "../webhooks/svix_support/statistics.ts";
import { type Operation, operation } from "./operation.ts";
import type { SvixParts } from "./parts.ts";

/** The minutes leave room for a caller that asks for the last 14 days by its own clock. */
const LONGEST_RECOVERY = 14 * DAY + 5 * MINUTE;
const USUAL_STATS_PERIOD = 28 * DAY;

const scope = "webhooks:manage";
const path = "/app/:app_id/endpoint/:endpoint_id";

export function endpointDeliveryOperations(parts: SvixParts): Operation[] {
  const { registry, interventions, clock, newId } = parts;
  return [
    operation({
      method: "POST",
      path: `${path}/send-example`,
      scope,
      portal: "not read-only",
      body: z.object({ eventType: typeName }),
      names: { type: "eventType" },
      async handle({ actor, params, body: { eventType } }) {
        const { event_id: id, created_at: timestamp } = await interventions.test(
          actor,
          params.endpoint_id,
          eventType,
        );
        return { id, eventId: null, eventType, payload: {}, channels: null, timestamp };
      },
    }),
    operation({
      method: "POST",
      path: `${path}/recover`,
      scope,
      portal: "not read-only",
      body: z.object({ since: instant, until: instant.nullish() }),
      status: 202,
      async handle({ actor, params, body: { since, until = null } }) {
        const now = clock.now();
        assertRunsForward("until", since, until);
        if ((until ?? now) - since > LONGEST_RECOVERY) {
          throw invalidField("since", "too_small", "One recovery covers at most 14 days.");
        }
        await recover(parts, actor, params.endpoint_id, { since, until });
        const id = newId("dlv").replace("dlv", "qtask");
        return { id, status: "running", task: "endpoint.recover", updatedAt: isoTime(now) };
      },
    }),
    operation({
      method: "GET",
      path: `${path}/stats`,
      scope,
      portal: "any link",
      query: z.object({ since: queryInstant.optional(), until: queryInstant.optional() }),
      async handle({ actor, params, query }) {
        const { until = null, since = (until ?? clock.now()) - USUAL_STATS_PERIOD } = query;
        assertRunsForward("query.until", since, until);
        const current = await registry.find(actor, params.endpoint_id);
        const count = await statisticsOf(parts, current, { since, until });
        return {
          success: count.delivered,
          pending: count.waiting,
          sending: count.pending,
          // Svix goes by the latest attempt, even when another is to come.
          fail: count.failed + count.retrying,
          canceled: count.skipped + count.withheld + count.expired + count.damaged,
        };
      },
    }),
  ];
}

function assertRunsForward(field: string, since: number, until: number | null): void {
  if (until === null || since <= until) return;
  throw invalidField(field, "too_small", "Give a time that is not before since.");
}
