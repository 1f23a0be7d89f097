import { startPostern } from "./contenders.ts";
import { addCustomers } from "./customers.ts";
import { eventsFor, percentile, Sender, type Shot, Sink } from "./load.ts";
import { printTable, shown } from "./report.ts";
import { cpuMeter } from "./workloads.ts";

const HELD = 9000;
const RATE = 100;
const MEASURED = 2000;
/** After this many attempts, a refused event's next one is minutes away. */
const SETTLED_AFTER = 3;

/** What it costs a neighbour that one customer's receiver refuses thousands of events. */
export async function held(): Promise<void> {
  const rows = [
    ["None", ...await measure("object", 0, 1)],
    [`${shown(HELD)}, behind one event`, ...await measure("object", HELD, 1)],
    [`${shown(HELD)}, each of its own object`, ...await measure("object", HELD, HELD)],
    [`${shown(HELD)}, with no order`, ...await measure("none", HELD, HELD)],
  ];
  printTable(["Events held", "Processor, ms an event", "Neighbour's median, ms", "p99, ms"], rows);
}

async function measure(order: string, count: number, objects: number): Promise<string[]> {
  console.error(`Holding ${shown(count)} events of ${shown(objects)} objects, order ${order}`);
  let refusals = 0;
  await using choosy = Deno.serve(
    { hostname: "127.0.0.1", port: 0, onListen: () => {} },
    async (request) => {
      const isRefused = (await request.json()).type === "card.deleted";
      refusals += Number(isRefused);
      return new Response(null, { status: isRefused ? 500 : 204 });
    },
  );
  await using sink = new Sink();
  await using server = await startPostern();
  await using sender = new Sender(server, 8);
  const troubled = await addCustomers(server, [`http://127.0.0.1:${choosy.addr.port}`], { order });
  const good = eventsFor(troubled);
  const neighbours = eventsFor(await addCustomers(server, sink.endpoints(1)));

  // Successes between the refusals keep the receiver from counting as down.
  let made = 0;
  const mixed = (): Shot => {
    const shot = good();
    if (made++ % 2 === 0) return shot;
    const object = { type: "card", id: (made / 2) % objects };
    const event = { type: "card.deleted", object, data: { card: { id: object.id } } };
    return { ...shot, body: JSON.stringify(event) };
  };
  await sender.pace(mixed, 2 * count, 5 * RATE);
  while (refusals < SETTLED_AFTER * Math.min(count, objects)) await sender.pace(good, RATE, RATE);

  await Promise.all([sender.pace(good, 5 * RATE, RATE), sender.pace(neighbours, 5 * RATE, RATE)]);
  await sink.until(5 * RATE);
  const times: number[] = sink.latencies = [];
  const cpuFor = cpuMeter({ pids: [server.pid!] });
  await Promise.all([sender.pace(good, MEASURED, RATE), sender.pace(neighbours, MEASURED, RATE)]);
  await sink.until(5 * RATE + MEASURED);
  return [cpuFor(2 * MEASURED) / 1000, percentile(times, 0.5), percentile(times, 0.99)].map(shown);
}
