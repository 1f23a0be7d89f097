// Purges, alerts and what follows a jump of the clock.
import { AuditPurge, bringAuditForward, pullBackAudit } from "../access/audit/retention.ts";
import { purgeEvents } from "../events/log/purge.ts";
import { pullBackFormDeliveries } from "../forms/delivery/pull_back.ts";
import { DigestSender } from "../forms/spam/digest.ts";
import { bringReceiptsForward } from "../forms/submissions/bring_forward.ts";
import { eraseExpired } from "../forms/submissions/erasure.ts";
import { pullBackReceipts } from "../forms/submissions/pull_back.ts";
import { purgeReceipts } from "../forms/submissions/receipt_purge.ts";
import { rotateVisitorHashes } from "../forms/visitor_hashes.ts";
import { AlertSender } from "../operations/alerts/send_alerts.ts";
import { alertAddressOf } from "../operations/alerts/settings.ts";
import type { SetBack } from "../platform/clock_watch.ts";
import type { Platform } from "../platform/platform.ts";
import { pullBackDaily } from "../platform/store/daily_counts.ts";
import { DailyCountPurge } from "../platform/store/daily_purge.ts";
import { pullBackTemporary, purgeTemporary } from "../platform/store/temporary.ts";
import { Worker } from "../platform/worker.ts";
import { pullBackWebhooks } from "../webhooks/upkeep/pull_back.ts";
import { purgeDeliveries } from "../webhooks/upkeep/purge.ts";
import type { Features } from "./features.ts";

/** The background work that belongs to no request. Each part sleeps until it is woken. */
export interface Chores {
  heartbeat: Worker;
  timekeeping: Worker;
  keyUses: Worker;
  mailings: Worker[];
  recordPurges: Worker[];
  /** One of `recordPurges`, which a start wakes too. */
  keySweep: Worker;
  /** Follows `recordPurges`, which leave it files to delete. */
  filePurge: Worker;
}

export function buildChores(platform: Platform, features: Features, stopping: AbortSignal): Chores {
  const {
    accountMail,
    clock,
    clockWatch,
    courier,
    erasure,
    eventLog,
    health,
    keyring,
    keys,
    orgDeletion,
    orgs,
    siteDeletion,
    store,
    submissions,
    vault,
  } = features;
  // Work that cannot be undone uses the steady clock, which ignores a forward jump of the time for
  // an hour.
  const steady = { ...platform, clock: clockWatch.steady };

  const heartbeat = new Worker(platform, "heartbeat", () => health.beat());
  const chore = (name: string, work: (stopping: AbortSignal) => Promise<void>): Worker =>
    new Worker(platform, name, () => work(stopping).then(() => null));
  const alertSender = new AlertSender({ ...features, ...steady });
  const alerts = chore("alerts", (stopping) => alertSender.run(stopping));
  const digestSender = new DigestSender({
    ...features,
    ...steady,
    alertAddressOf: async (org) => alertAddressOf(store, await orgs.get(org)),
  });
  const digests = chore("digests", (stopping) => digestSender.run(stopping));
  const keyUses = chore("key uses", () => keys.saveUses());
  const filePurge = chore("file purge", (stopping) => vault.purge(stopping));
  const keySweep = chore("key sweep", (stopping) => keyring.sweep(stopping));
  const dailyCounts = new DailyCountPurge(steady);
  const auditPurge = new AuditPurge(steady);
  const recordPurges = [
    keySweep,
    orgDeletion.worker,
    siteDeletion.worker,
    chore("hash rotation", () => rotateVisitorHashes(steady).finally(() => keySweep.wake())),
    chore("event purge", (stopping) => purgeEvents(steady, stopping)),
    chore("event erasure", (stopping) => erasure.resume(stopping)),
    chore("event data expiry", (stopping) => erasure.eraseDue(stopping)),
    chore("temporary purge", (stopping) => purgeTemporary(steady, stopping)),
    chore("delivery purge", (stopping) => purgeDeliveries({ ...features, ...steady }, stopping)),
    chore("submission purge", async (stopping) => {
      await eraseExpired({ ...features, ...steady }, stopping).finally(() => keySweep.wake());
      await purgeReceipts(steady, stopping);
    }),
    chore("daily count purge", (stopping) => dailyCounts.run(stopping)),
    chore("audit purge", (stopping) => auditPurge.run(stopping)),
  ];
  for (const signal of [submissions.erased, siteDeletion.purged]) {
    signal.on(() => filePurge.wake());
    signal.on(() => keySweep.wake());
  }

  /** Each feature corrects the times that a clock which has now come back gave its records. */
  const pullBacks: ((setBack: SetBack) => Promise<void>)[] = [
    () => eventLog.pullBack(),
    (setBack) => pullBackWebhooks(features, setBack),
    () => pullBackAudit(platform),
    () => pullBackReceipts(platform),
    () => pullBackTemporary(store, clock.now()),
    () => pullBackDaily(store, clock.now()),
    (setBack) => pullBackFormDeliveries(platform, setBack).then(() => void courier.tick()),
    (setBack) => alertSender.pullBack(setBack),
  ];
  const timekeeping = chore("timekeeping", () =>
    clockWatch.save({
      async pullBack(setBack): Promise<void> {
        for (const pullBack of pullBacks) await pullBack(setBack);
      },
      async bringForward(undone): Promise<void> {
        await bringReceiptsForward(platform, undone);
        await bringAuditForward(platform, undone);
      },
    }));

  return {
    heartbeat,
    timekeeping,
    keySweep,
    recordPurges,
    filePurge,
    mailings: [alerts, digests, accountMail.worker],
    keyUses,
  };
}
