// What publishers, the webhook's owner and bad luck may do at any moment.
import type { Orgs } from "../../src/access/orgs.ts";
import { RETENTION } from "../../src/events/event.ts";
import { KIB } from "../../src/platform/bytes.ts";
import { DAY, HOUR, MINUTE, SECOND } from "../../src/platform/clock.ts";
import type { Sealer } from "../../src/platform/keys/sealer.ts";
import { isOpen } from "../../src/webhooks/history/delivery.ts";
import { pullBackWebhooks } from "../../src/webhooks/upkeep/pull_back.ts";
import { Registry } from "../../src/webhooks/managing/registry.ts";
import { Transaction } from "../../src/platform/store/transaction.ts";
import { ORDERS, type Period, type Webhook } from "../../src/webhooks/webhook.ts";
import { COUNTS_PREFIX } from "../../src/webhooks/keys.ts";
import { DOWN, RECEIVERS, REFUSING } from "./receivers.ts";
import { REF, type Stage } from "./stage.ts";

export type Action = (stage: Stage) => unknown;

const TYPES = ["order.paid", "order.paid", "order.sent"];
const LARGE_DATA = "x".repeat(300 * KIB);

const SETTINGS: ((stage: Stage) => Partial<Webhook>)[] = [
  ({ dice }) => ({ order: dice.pick([...ORDERS, "object"]) }),
  ({ dice, setup }) => ({ batchSize: dice.pick(setup.isLarge ? [1, 40, 500] : [1, 1, 2, 5]) }),
  ({ dice, setup }) => ({ concurrency: dice.pick(setup.isLarge ? [64, 256] : [1, 2, 6, 64]) }),
  ({ dice }) => ({ events: dice.pick([["*"], ["*"], ["order.paid"], ["order.sent"]]) }),
  ({ dice, setup }) => ({
    maxPerSecond: dice.pick([null, null, null, 1000, setup.isLarge ? null : 0.2]),
  }),
  ({ dice }) => ({ skipAfter: dice.pick([null, null, 1, 1, 2, 10]) }),
  ({ dice }) => ({ timeoutSeconds: dice.pick([1, 10, 60]) }),
  ({ dice }) => ({ redirectIsSuccess: dice.chance(0.3) }),
  ({ dice }) => ({ payload: dice.pick(["full", "full", "thin"]) }),
];

export function anySettings(stage: Stage): Partial<Webhook> {
  return Object.assign({}, ...SETTINGS.map((choose) => choose(stage)));
}

export const publish: Action = (stage) => {
  const { dice, setup: { isLarge } } = stage;
  const objects = dice.pick(isLarge ? [2, 50, 1000] : [1, 3, 12]);
  for (let left = dice.below(isLarge ? 600 : dice.pick([2, 4, 12])); left >= 0; left--) {
    stage.publish(dice.pick(TYPES), dice.below(objects), dice.chance(0.001) ? LARGE_DATA : "{}");
  }
};

export const changeReceiver: Action = (stage) => stage.receiver = stage.dice.pick(RECEIVERS);

export const edit: Action = (stage) => {
  const { dice } = stage;
  const change = dice.pick(dice.chance(0.6) ? SETTINGS.slice(0, 4) : SETTINGS)(stage);
  return change.batchSize ? stage.revise(change, { kind: "retry_now" }) : stage.revise(change);
};

const pause: Action = (stage) => stage.revise({ status: "paused" });
const resume: Action = (stage) => stage.revise({ status: "active" }, { kind: "resume" });
const moveUrl: Action = (stage) => stage.revise({}, { kind: "url_changed" });
const cancelReplay: Action = (stage) => stage.revise({}, { kind: "cancel_replay" });

const replay: Action = (stage) => {
  const { dice, log: { length } } = stage;
  const after = dice.below(length);
  const through = dice.chance(0.5) ? length : after + dice.below(length - after + 1);
  return stage.revise({}, { kind: "replay", span: { after, through } });
};

/** Disables the webhook as Svix's API does, so that it misses what is published meanwhile. */
const disableForAWhile: Action = async (stage) => {
  const { dice, log } = stage;
  publish(stage);
  const after = log.length;
  await stage.revise({ status: "disabled" });
  await stage.pass(dice.pick([2, SECOND, 20 * DAY]));
  publish(stage);
  const span = { after, through: log.length };
  await stage.revise({ status: "active" }, { kind: "resume" }, { kind: "pass_over", span });
  await dice.pick([replay, cancelReplay, nearExpiry, publish])(stage);
};

/** New, replayed and large events queue behind a failure, and meet a change before they go. */
const queueUp: Action = async (stage) => {
  const { dice } = stage;
  const data = dice.pick(["{}", LARGE_DATA]);
  const burst: Action = () => [1, 2, 3].forEach(() => stage.publish("order.paid", 0, data));
  stage.receiver = DOWN;
  await stage.revise({ order: "object", batchSize: 5, payload: "thin" }, { kind: "retry_now" });
  for (let left = 4; left > 0; left--) {
    await dice.pick([burst, burst, replay])(stage);
    await stage.pass(200);
  }
  changeReceiver(stage);
  await stage.revise({ payload: "full" });
  await stage.pass(dice.below(10 * SECOND));
  if (dice.chance(0.5)) await cancelReplay(stage);
};

const stepIn = (kind: "skip" | "redeliver"): Action => async (stage) => {
  const { dice } = stage;
  const onlyOpen = kind === "skip" || dice.chance(0.4);
  const rows = (await stage.deliveries()).filter((each) => !onlyOpen || isOpen(each));
  const unfiled = (await stage.current()).lane.backlog.unfiled.map(([id]) => id);
  const deliveryId = dice.pick([...rows.map(({ id }) => id), ...unfiled]);
  if (deliveryId) await stage.revise({}, { kind, deliveryId });
};

const redeliverFailed: Action = (stage) => {
  const { dice, events } = stage;
  const anyEnd = (): Period["since"] =>
    dice.chance(0.2) ? dice.pick(events).expiresAt - RETENTION : null;
  const period = { since: anyEnd(), until: anyEnd() };
  return stage.revise({}, { kind: "redeliver_failed", period });
};

const damage: Action = ({ dice, log, steps }) => {
  const position = log.length - dice.below(Math.min(log.length, 8));
  log.damage(position, dice.pick(["row", "data"]));
  steps.push({ kind: "damaged", position });
};

/** Enough failures in a row to take the webhook through its probes, and perhaps to a pause. */
const failForLong: Action = async (stage) => {
  const { dice } = stage;
  stage.receiver = dice.pick([DOWN, REFUSING, REFUSING]);
  for (let object = 0; object < 14; object++) stage.publish("order.paid", object);
  await stage.pass(dice.pick([MINUTE, 3 * HOUR, 4 * DAY]));
};

const purge: Action = ({ log }) => log.purge();
const kill: Action = (stage) => stage.anyProcess()?.kill();
const stop: Action = (stage) => stage.anyProcess()?.stop();

const loseThePlan: Action = (stage) => {
  stage.planHasWebhooks = false;
  stage.anyProcess()?.wake();
  stage.clock.after(stage.dice.below(2 * MINUTE), () => stage.planHasWebhooks = true);
};

/** Lets time run to about when an event expires, so that expiry meets work that is under way. */
const nearExpiry: Action = (stage) => {
  const { dice, clock, events } = stage;
  const wait = dice.pick(events).expiresAt - clock.now() - dice.pick([3, 100, 6 * SECOND]);
  return stage.pass(Math.max(0, wait));
};

/** A backlog whose events expire one after the other, while the lane is working on them. */
export const resumeLate: Action = async (stage) => {
  await pause(stage);
  for (let bursts = 3; bursts > 0; bursts--) {
    await stage.pass(stage.dice.pick([2, 50, 5 * SECOND, 10 * MINUTE]));
    publish(stage);
  }
  await nearExpiry(stage);
  await resume(stage);
};

const jumpForward: Action = async (stage) => {
  jump(stage, stage.dice.pick([MINUTE, MINUTE, 2 * HOUR, 2 * HOUR, 40 * DAY]));
  await stage.pass(stage.dice.below(MINUTE));
  await publish(stage);
  await stage.pass(HOUR);
};

/** Leases rest on clocks that agree, so only a server that is alone has its clock set back. */
const jumpAndReturn: Action = async (stage) => {
  const { dice, setup } = stage;
  if (setup.nodes > 1) return;
  if (dice.chance(0.3)) return jump(stage, -dice.below(MINUTE));
  const by = dice.pick([2 * HOUR, 5 * DAY, 40 * DAY]);
  // This log cannot restamp events that lie ahead at the return, so a step back must be over first.
  await stage.pass(Math.max(0, stage.events.at(-1)!.expiresAt - RETENTION - stage.clock.now()));
  jump(stage, by);
  await stage.pass(dice.below(5 * MINUTE));
  await comeBack(stage, by, dice.pick([0, SECOND]));
};

/** Undoes a jump. The stored times are corrected after `delay`, and the lane runs meanwhile. */
export async function comeBack(stage: Stage, by: number, delay: number): Promise<void> {
  const { store, clock } = stage;
  jump(stage, -by);
  await stage.pass(delay);
  const sealer = { openJson: () => ({ secrets: [] }), sealJson: () => ({}) } as unknown as Sealer;
  await store.commit(new Transaction().set([...COUNTS_PREFIX, REF[0]], 1));
  const registry = new Registry(store, {} as Orgs);
  await pullBackWebhooks({ store, clock, sealer, registry }, { at: clock.now(), by });
  stage.steps.push({ kind: "revised", webhook: (await stage.current()).webhook, wishes: [] });
  stage.anyProcess()?.wake();
}

export function jump({ clock, steps, processes }: Stage, by: number): void {
  clock.jump(by);
  steps.push({ kind: "jumped" });
  for (const process of processes) process.sweepSoon();
}

/** An action that is listed twice is twice as likely. */
export const ACTIONS: Action[] = [
  ...[edit, edit, pause, resume, resume, moveUrl, replay, replay, cancelReplay],
  ...[disableForAWhile, queueUp],
  ...[stepIn("skip"), stepIn("redeliver"), stepIn("redeliver"), redeliverFailed, redeliverFailed],
  ...[failForLong, damage, purge, kill, stop, loseThePlan, nearExpiry, jumpForward, jumpAndReturn],
];
