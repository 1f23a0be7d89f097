import type { Peers } from "../../platform/peers.ts";
import type { EventLog } from "./event_log.ts";

const TOPIC = "events";

/** Has an append on any node wake the webhooks and waiting readers on all. */
export function shareNews(log: EventLog, peers: Peers): void {
  log.appended.on(({ orgId, position, elsewhere }) => {
    if (!elsewhere) peers.tell(TOPIC, String(orgId), String(position));
  });
  peers.on(
    TOPIC,
    (id, position) => log.noteAppendElsewhere(Number(id), parseInt(position ?? "") || null),
  );
}
