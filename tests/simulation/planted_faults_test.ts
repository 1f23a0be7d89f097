import assert from "node:assert/strict";
import type { Rule } from "../../scripts/simulation/history.ts";
import { simulate } from "../../scripts/simulation/run.ts";
import { decide } from "../../src/webhooks/lanes/decision/decide.ts";
import type { Decision } from "../../src/webhooks/lanes/decision/protocol.ts";
import type { Webhook } from "../../src/webhooks/webhook.ts";
import {
  fromStored,
  type StoredRecord,
  toStored,
} from "../../src/webhooks/lanes/store/stored_record.ts";

type Decide = typeof decide;
type Change<T, Rest extends unknown[] = []> = (
  before: T,
  ...rest: Rest
) => Partial<T> | false | undefined;

const misreading = (change: Change<Webhook>): Decide => (state, webhook, input, world) =>
  decide(state, { ...webhook, ...change(webhook) }, input, world);

const forgetting = (change: Change<StoredRecord>): Decide => (state, ...rest) => {
  const stored = toStored(state.record);
  return decide({ ...state, record: fromStored({ ...stored, ...change(stored) }) }, ...rest);
};

const mishearing =
  (change: Change<{ status: number; retryAfter?: string }>): Decide =>
  (state, webhook, input, world) => {
    const unrecorded = new Map(input.unrecorded);
    for (const [send, outcome] of input.unrecorded) {
      if (outcome?.kind !== "attempted" || outcome.answer.failure) continue;
      unrecorded.set(send, {
        ...outcome,
        answer: { ...outcome.answer, ...change(outcome.answer) },
      });
    }
    return decide(state, webhook, { ...input, unrecorded }, world);
  };

const altering = (change: Change<Decision, Parameters<Decide>>): Decide => (...args) => {
  const decision = decide(...args);
  return { ...decision, ...change(decision, ...args) };
};

const status = (from: number, to: number) =>
  mishearing((answer) => answer.status === from && { status: to });

/** Each fault, and the rule that must catch it. */
const FAULTS: Record<string, [Rule, Decide]> = {
  "objects do not wait for each other": [
    "order",
    misreading(({ order }) => order === "object" && { order: "none" }),
  ],
  "a failing event holds back other objects": [
    "stall",
    misreading(({ order }) => order === "object" && { order: "strict", skipAfter: 10 }),
  ],
  "one request too many is in flight": [
    "concurrency",
    misreading(({ concurrency }) => ({ concurrency: concurrency + 1 })),
  ],
  "batches are too large": [
    "selection",
    misreading(({ batchSize }) => batchSize > 1 && { batchSize: 9 }),
  ],
  "the pace is ignored": ["pace", misreading(() => ({ maxPerSecond: null }))],
  "a halt is forgotten": ["halting", forgetting(() => ({ halt: null }))],
  "a 503 counts as a refusal": ["giving up", status(503, 500)],
  "a 400 never gives an event up": ["giving up", status(400, 502)],
  "a 404 counts as a success": ["endings", status(404, 200)],
  "a 410 does not disable": ["halting", status(410, 500)],
  "a 429 does not ease off": ["concurrency", status(429, 503)],
  "Retry-After is ignored": ["retries", mishearing(() => ({ retryAfter: "0" }))],
  "an outage is not noticed": ["probing", forgetting(() => ({ failing: [] }))],
  "refusals never pause": ["halting", forgetting(() => ({ givenUp: 0 }))],
  "a number is given twice": [
    "numbers",
    forgetting(({ sequence }) => sequence === 3 && { sequence: 2 }),
  ],
  "an event is passed over": [
    "loss",
    forgetting(({ position }) => position === 4 && { position: 5 }),
  ],
  "a replay is dropped": ["loss", forgetting(() => ({ replay: null }))],
  "failed deliveries are not sent again": [
    "redelivery",
    misreading(({ requests }) => ({
      requests: requests.filter(({ kind }) => kind !== "redeliver_failed"),
    })),
  ],
  "the queue is not written down": [
    "loss",
    altering(({ writes }) => ({ writes: { ...writes, queued: [] } })),
  ],
  "a request is made twice": [
    "repeats",
    altering(({ sends, settled, writes }) => {
      const done = settled.find(({ delivery, kind }) =>
        kind !== "single_redelivery" &&
        writes.deliveries.get(delivery.id)?.delivery.status === "delivered"
      );
      return done && !done.isRepeat && sends.length === 0 &&
        { sends: [{ ...done, isRepeat: true }] };
    }),
  ],
  "nothing wakes the lane for a retry": ["stall", altering(() => ({ wakeAt: null }))],
  "the lane never rests": [
    "busy loop",
    altering((_, _state, _webhook, _input, { now }) => ({ wakeAt: now })),
  ],
  "a commit is too large": [
    "limits",
    altering(({ writes }) => ({ writes: { ...writes, dequeued: [...Array(1000).keys()] } })),
  ],
  "the record is changed in place": [
    "purity",
    altering((_, state) => void Object.assign(state.record.cursor, { position: 1 })),
  ],
  "a map is changed in place": [
    "purity",
    altering((_, state) => void (state.open as Map<string, unknown>).clear()),
  ],
};

for (const [name, [rule, faulty]] of Object.entries(FAULTS)) {
  Deno.test(`the simulation notices when ${name}`, async () => {
    for (let seed = 1; seed < 500; seed++) {
      const error = await simulate(seed, faulty).catch((error) => error);
      if (error?.cause.rule === rule) return assert.match(error.message, RegExp(`^Seed ${seed} `));
    }
    assert.fail(`no seed broke the rule "${rule}"`);
  });
}
