import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { apiOf } from "../support/api.ts";
import type { ServerProcess } from "../support/server.ts";
import { startPostern } from "./contenders.ts";
import { events, percentile, perSecond, Sender, Sink } from "./load.ts";
import { printTable, shown, verdict } from "./report.ts";
import { CONNECTIONS } from "./workloads.ts";

const MILLION = 1_000_000;

type Row = [measure: string, result: string, target: string];

/** How costs change with what is stored. Memory and processor time come from Linux's /proc. */
export async function growth(): Promise<void> {
  const rows = [...await withMillionEvents(), await idleOrganisations()];
  printTable(["Growth", "Result", "Target"], rows);
}

async function withMillionEvents(): Promise<Row[]> {
  await using sink = new Sink();
  await using large = await startPostern();
  const api = apiOf(large);
  const { id } = await api<{ id: string }>("POST", "/v1/webhooks", {
    url: sink.endpoints(1)[0],
    events: ["card.*"],
  });
  await api("PATCH", `/v1/webhooks/${id}`, { status: "paused" });
  const costs = await compareCosts(large);

  console.error("Draining the backlog");
  await large.stop();
  await large.launch();
  const { events_behind } = await api<{ events_behind: number }>(
    "POST",
    `/v1/webhooks/${id}/resume`,
  );
  const began = performance.now();
  await sink.until(events_behind);
  const peak =
    Number(/VmHWM:\s*(\d+)/.exec(await Deno.readTextFile(`/proc/${large.pid}/status`))![1]) * 1024 /
    1e6;
  const drained = `${shown(peak)} MB, at ${shown(perSecond(events_behind, began))} deliveries/s`;
  return [
    ...costs,
    [
      "Peak memory draining over 1,000,000 events to one webhook",
      drained,
      verdict("under 300 MB", peak < 300),
    ],
    await purge(large, sink, events_behind),
  ];
}

/** Two stores side by side, measured in turn. */
async function compareCosts(large: ServerProcess): Promise<Row[]> {
  await using small = await startPostern();
  const stores = [[small, MILLION / 10], [large, MILLION]] as const;
  const ms = { publish: [[], []] as number[][], page: [[], []] as number[][] };
  const times: string[][] = [[], []];
  for (const [index, [server, count]] of stores.entries()) {
    console.error(`Storing ${shown(count)} events`);
    await using sender = new Sender(server, 8);
    for (let part = 0; part < 100; part++) {
      times[index]!.push(new Date().toISOString());
      await sender.flood(events(100), (sent) => sent < count / 100 / 100);
    }
  }
  for (let round = 0; round < 7; round++) {
    for (const [index, [server]] of stores.entries()) {
      await using sender = new Sender(server, CONNECTIONS);
      ms.publish[index]!.push(1000 / await sender.flood(events(), (sent) => sent < 3000));
      ms.page[index]!.push(await feedPageMs(server, times[index]!));
    }
  }
  const row = (measure: string, samples: number[][]): Row => {
    const [before, after] = samples.map((each) => percentile(each, 0.5)) as [number, number];
    const result = `${shown(after / before)} × (${shown(before)} ms, then ${shown(after)} ms)`;
    return [
      `${measure}, 1,000,000 stored against 100,000`,
      result,
      verdict("within 1.3 ×", after / before <= 1.3),
    ];
  };
  return [row("A publish", ms.publish), row("A feed page of 100", ms.page)];
}

/** The median over cursors that lie all along the log. */
async function feedPageMs(server: ServerProcess, times: string[]): Promise<number> {
  const samples: number[] = [];
  for (const since of times) {
    const { next_cursor } = await apiOf(server)<{ next_cursor: string }>(
      "GET",
      `/v1/webhook-events?limit=1&since=${since}`,
    );
    const began = performance.now();
    await apiOf(server)("GET", `/v1/webhook-events?after=${next_cursor}`);
    samples.push(performance.now() - began);
  }
  return percentile(samples, 0.5);
}

/** Lets the whole store expire, and publishes flat out to a live webhook while it is purged. */
async function purge(server: ServerProcess, sink: Sink, expired: number): Promise<Row> {
  console.error("Purging, from the next full minute");
  await server.stop();
  await server.launch(fileURLToPath(new URL("month_later.ts", import.meta.url)));
  const lagging = async (): Promise<boolean> => {
    const metrics = await (await fetch(`${server.url}/metrics`, {
      headers: { authorization: `Bearer ${server.key}` },
    })).text();
    return !/purge_lag_seconds\{of="events"\} 0\n/.test(metrics);
  };
  await sleep(60_000 - Date.now() % 60_000);
  const [began, receivedBefore] = [performance.now(), sink.received];
  await using sender = new Sender(server, CONNECTIONS);
  let purging = true;
  const publishing = sender.flood(events(), () => purging);
  let longestPause = 0;
  for (let seen = sink.received, since = performance.now(), polls = 0; purging; await sleep(20)) {
    if (sink.received > seen) [seen, since] = [sink.received, performance.now()];
    longestPause = Math.max(longestPause, performance.now() - since);
    if (++polls % 25 === 0) lagging().then((lags) => purging &&= lags);
  }
  const [purged, delivered] = [
    perSecond(expired, began),
    perSecond(sink.received - receivedBefore, began),
  ];
  const published = await publishing;
  const result =
    `${shown(purged)} events/s, beside ${shown(published)} publishes/s and ${
      shown(delivered)
    } deliveries/s; ` +
    `longest pause in deliveries ${shown(longestPause)} ms`;
  return ["Purge under full load", result, verdict("ahead of publishing", purged > published)];
}

async function idleOrganisations(): Promise<Row> {
  console.error("Making 1,000 organisations with 10 webhooks each");
  await using sink = new Sink();
  await using server = await startPostern();
  await using sender = new Sender(server, CONNECTIONS);
  const api = apiOf(server);
  const endpoints = sink.endpoints(10_000);
  const orgs: Record<string, string>[] = [];
  while (orgs.length < 1000) {
    const { id } = await api<{ id: number }>("POST", "/v1/orgs", {
      name: "Customer",
      private_networks: true,
    });
    orgs.push({ "x-org-id": String(id) });
  }
  for (let each = 0; each < 10; each++) {
    await Promise.all(
      orgs.map((headers) =>
        sender.send({
          path: "/v1/webhooks",
          headers,
          body: JSON.stringify({ url: endpoints.pop(), events: ["*"] }),
        })
      ),
    );
  }
  // Every webhook has had work, so whatever a lane keeps in memory is there.
  for (const headers of orgs) await sender.send({ ...events()(), headers });
  await sink.until(10_000);
  const cpuSeconds = async (): Promise<number> => {
    const [user, system] = (await Deno.readTextFile(`/proc/${server.pid}/stat`)).split(") ")[1]!
      .split(" ").slice(11, 13);
    return (Number(user) + Number(system)) / 100;
  };
  console.error("Watching it idle for two minutes");
  const before = await cpuSeconds();
  await sleep(120_000);
  const percent = (await cpuSeconds() - before) / 120 * 100;
  return [
    "1,000 organisations with 10 idle webhooks each",
    `${shown(percent)} % of a core`,
    verdict("under 5 %", percent < 5),
  ];
}
