import { apiOf } from "../support/api.ts";
import { type Start, startPostern } from "./contenders.ts";
import { events, percentile, perSecond, Sender, type Shot, Sink } from "./load.ts";

export const CONNECTIONS = 64;
const WARM_UP_MS = 2000;
const MEASURE_MS = 4000;

/** From the first publish to the last arrival, after an unmeasured pass of a third the size. */
export async function deliveryRate(
  start: Start,
  { webhooks = 1, count = 0, delayMs = 0, batchSize = 1 },
): Promise<number> {
  await using sink = new Sink(delayMs);
  await using server = await start(sink.endpoints(webhooks), batchSize);
  await using sender = new Sender(server, CONNECTIONS);
  const pass = async (count: number): Promise<number> => {
    const [began, goal] = [performance.now(), sink.received + count * webhooks];
    await sender.flood(events(), (sent) => sent < count);
    await sink.until(goal);
    return perSecond(count * webhooks, began);
  };
  await pass(Math.ceil(count / 3));
  return await pass(count);
}

export async function publishRate(start: Start, perRequest: number): Promise<number> {
  await using server = await start([]);
  await using sender = new Sender(server, CONNECTIONS);
  await sender.flood(events(perRequest), (_, ms) => ms < WARM_UP_MS);
  return perRequest * await sender.flood(events(perRequest), (_, ms) => ms < MEASURE_MS);
}

export async function latencyP99(start: Start): Promise<number> {
  await using sink = new Sink();
  await using server = await start(sink.endpoints(1));
  await using sender = new Sender(server, 8);
  await sender.pace(events(), 1500, 500);
  await sink.until(1500);
  sink.latencies = [];
  await sender.pace(events(), 1500, 150);
  await sink.until(3000);
  return percentile(sink.latencies, 0.99);
}

/** Each post comes from another client, as a proxy on this machine reports it. */
export async function formRates(): Promise<{ accepted: number; delivered: number }> {
  await using sink = new Sink();
  await using server = await startPostern();
  const destinations = [{
    channel: "webhook",
    url: sink.endpoints(1)[0],
    secret: crypto.randomUUID(),
  }];
  await apiOf(server)("PUT", "/v1/sites/default/form-settings", { accepting: true, destinations });
  await using sender = new Sender(server, CONNECTIONS);
  let posts = 0;
  const post = (): Shot => ({
    path: "/v1/interactions/default/contact/main",
    body: JSON.stringify({
      name: "Visitor",
      email: `visitor${++posts}@example.com`,
      message: "Hello. ".repeat(135),
    }),
    headers: { "x-forwarded-for": `2001:db8:${posts.toString(16)}::1` },
  });
  const pass = async (count: number): Promise<{ accepted: number; delivered: number }> => {
    const began = performance.now();
    const accepted = await sender.flood(post, (sent) => sent < count);
    await sink.until(posts);
    return { accepted, delivered: perSecond(count, began) };
  };
  await pass(1500);
  return await pass(4000);
}
