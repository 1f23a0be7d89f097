import { type History, matches, type Report, type WebhookRequest } from "./history.ts";

export const RESUME_LIMIT_MS = 5_000;
/** The service gives up after 10 s, counted from a little before the request arrives. */
const SURELY_STILL_WAITING_MS = 9_000;

/** Gives each time from the spawning of a process to its first request to a webhook with work. */
export function checkResumes({ lives, publishes, webhooks }: History, report: Report): number[] {
  const acknowledgedAt = new Map<string, number>();
  for (const publish of publishes.toReversed()) {
    for (const { id } of publish.events) acknowledgedAt.set(id, publish.acknowledgedAt);
  }
  const events = publishes.flatMap(({ events }) => events);

  const waits: number[] = [];
  for (const { name, masks, requests } of webhooks) {
    const byLife = Map.groupBy(requests, ({ life }) => life);
    const waiting = new Set(events.filter(({ type }) => matches(masks, type)).map(({ id }) => id));
    let last: WebhookRequest | undefined;
    lives.forEach(({ startedAt, endedAt }, life) => {
      const own = byLife.get(life) ?? [];
      const hasWork = waiting.values().some((id) => acknowledgedAt.get(id)! < startedAt);
      if (hasWork && !(last && mayAwaitRetry(last, lives[last.life]!.endedAt))) {
        const wait = (own[0]?.at ?? endedAt) - startedAt;
        if (own[0]) waits.push(wait);
        if (wait > RESUME_LIMIT_MS) {
          report("slow resume", `${name}: nothing for ${Math.round(wait)} ms in life ${life}`);
        }
      }
      for (const { reply, events } of own) {
        if (reply === "accept") events.forEach(({ id }) => waiting.delete(id));
      }
      last = own.at(-1) ?? last;
    });
  }
  return waits;
}

/** A hang that a kill cut short is no failure to the service, so it schedules no retry. */
function mayAwaitRetry({ reply, at }: WebhookRequest, killedAt: number): boolean {
  return reply === "hang" ? killedAt - at > SURELY_STILL_WAITING_MS : reply !== "accept";
}
