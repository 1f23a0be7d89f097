import type { OrgId } from "../../platform/ids.ts";
import type { Peers } from "../../platform/peers.ts";
import type { Head } from "./appender.ts";
import type { EventLog } from "./event_log.ts";
import { headKey, placeOf } from "./keys.ts";

const TOPIC = "events";

/**
 * Has an append on any node wake the webhooks and waiting readers on all. The hint carries the log's
 * new head, which spares the others reading it.
 */
export function shareNews(log: EventLog, peers: Peers): void {
  log.appended.on(({ orgId, head, elsewhere }) => {
    if (head && !elsewhere) peers.tell(TOPIC, String(orgId), textOf(head));
  });
  peers.on(TOPIC, (id, text) => {
    const orgId = Number(id);
    log.noteAppendElsewhere(orgId, text === undefined ? null : headIn(orgId, text));
  });
}

function textOf({ value: { position, ulid, offset = 0 }, versionstamp }: Head): string {
  return [position, ulid, offset, versionstamp].join();
}

function headIn(orgId: OrgId, text: string): Head {
  const [position, ulid, offset, versionstamp] = text.split(",");
  const value = placeOf({ position: Number(position), ulid: ulid!, offset: Number(offset) });
  return { key: headKey(orgId), value, versionstamp: versionstamp! };
}
