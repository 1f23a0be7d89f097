import assert from "node:assert/strict";
import { DAY } from "../../src/platform/clock.ts";
import { attemptOf } from "../../src/webhooks/history/delivery.ts";
import { decide } from "../../src/webhooks/lanes/decision/decide.ts";
import type { Input, World } from "../../src/webhooks/lanes/decision/protocol.ts";
import type { LaneState } from "../../src/webhooks/lanes/state/lane_state.ts";
import { fromStored } from "../../src/webhooks/lanes/store/stored_record.ts";
import { DEFAULT_SETTINGS, type Webhook } from "../../src/webhooks/webhook.ts";

const now = Date.UTC(2030, 0);
const webhook = { ...DEFAULT_SETTINGS, order: "none", status: "active", revision: 0 } as Webhook;
const world = {
  now,
  steadyNow: now,
  random: () => 0,
  newId: (prefix) => `${prefix}_${"1".repeat(32)}`,
  holder: "node",
  alone: true,
} as World;

const step = (state: LaneState, input: Partial<Input>) =>
  decide(state, webhook, {
    unrecorded: new Map(),
    unread: { after: state.record.cursor.position, events: [], hasMore: false },
    facts: new Map(),
    toRedeliver: null,
    failed: null,
    announced: null,
    quota: { requests: 10, bytes: 1000 },
    planHasWebhooks: true,
    stopping: false,
    ...input,
  }, world);

for (const status of [200, 429, 500, 503]) {
  Deno.test(`a ${status} that is on disk already changes nothing when it is recorded again`, () => {
    const event = { position: 1, id: null, type: "a.b", object: 1, bytes: 1, obstacle: null };
    const unread = { after: 0, events: [{ ...event, expiresAt: now + DAY }], hasMore: false };
    const narrowed = { record: fromStored({ window: 4 }), open: new Map(), queue: [] };
    const { state, sends: [send] } = step(narrowed, { unread });
    const answer = { status, body: new Uint8Array() };
    const outcome = { kind: "attempted", answer, attempt: attemptOf(answer, now, 1) } as const;
    const unrecorded = new Map([[send!, outcome]]);

    const first = step(state, { unrecorded });
    const second = step(first.state, { unrecorded });
    assert.deepEqual([first.writes.deliveries.size, second.writes.deliveries.size], [1, 0]);
    assert.deepEqual(second.state, first.state);
  });
}
