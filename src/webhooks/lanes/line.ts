import type { StoredEvent } from "../../events/event.ts";
import { type Delivery, type Member, membersOf, withMembers } from "../delivery.ts";
import { Packet } from "../packet.ts";
import type { Webhook } from "../webhook.ts";
import type { Ledger } from "./ledger.ts";
import type { LogReader } from "./log_reader.ts";
import { LINE_CLEARED } from "./state.ts";

/** Bounds how long an outcome waits to be recorded behind events that the webhook does not want. */
const MAX_LOOKED_AT = 1500;

export interface Parcel {
  delivery: Delivery;
  packet: Packet<StoredEvent>;
}

/** Decides which events stand at the front of a webhook's line, and gives them their numbers. */
export class Line {
  /** Whether there is more of the log to look through before the lane can rest. */
  unfinished = false;

  constructor(
    private readonly webhook: Webhook,
    private readonly ledger: Ledger,
    private readonly reader: LogReader,
    private readonly wanted: (event: StoredEvent) => boolean,
  ) {}

  /** Holds in any status, so that a stopped webhook keeps nothing of an event past its time. */
  async dropExpired(now: number): Promise<void> {
    const { ledger } = this;
    const { current, queued, retryAt } = ledger.lane;
    if (current === null || current.expiresAt > now) return;
    const through = Math.max(current.position, await this.reader.expiredThrough());
    const members = membersOf(current);
    ledger.expire(withMembers(current, members.filter(([position]) => position <= through)));
    const rest = members.filter(([position]) => position > through);
    ledger.update({ current: null, queued: [...rest, ...queued] });
    // Or a batch whose events expire one by one would use up its ten attempts in moments.
    if (rest.length > 0) ledger.update({ retryAt });
  }

  /** As much of a delivery as may still go out, under the webhook as it is now. */
  async repack(delivery: Delivery): Promise<{ packet: Packet<StoredEvent>; whole: boolean }> {
    const packet = new Packet<StoredEvent>(this.webhook);
    const members = membersOf(delivery);
    for (const [position, sequence] of members) {
      const event = await this.reader.at(position);
      if (event && this.wanted(event)) packet.add(event, await this.reader.data(event), sequence);
    }
    return {
      packet,
      whole: packet.members.length === members.length &&
        packet.isBatch === Boolean(delivery.members),
    };
  }

  /** What is to go out next. A delivery that can no longer go as it is, is made up anew. */
  async front(): Promise<Parcel | null> {
    const { ledger } = this;
    const { current, queued } = ledger.lane;
    if (current) {
      const { packet, whole } = await this.repack(current);
      if (whole) return { delivery: current, packet };
      ledger.update({ current: null, queued: [...membersOf(current), ...queued] });
    }
    const packet = new Packet<StoredEvent>(this.webhook);
    if (ledger.lane.queued.length > 0) await this.#takeQueued(packet, current);
    // What is left of a batch is not topped up: during a replay it could then hold an event twice.
    if (packet.first === undefined) await this.#takeFromLog(packet);
    if (packet.first === undefined) return null;
    // A delivery's history stays with its first event.
    const basis = current?.sequence === packet.members[0]![1] ? current : ledger.open(packet.first);
    const delivery = withMembers(basis, packet.members, packet.isBatch);
    ledger.update({ current: delivery });
    return { delivery, packet };
  }

  async #takeQueued(packet: Packet<StoredEvent>, earlier: Delivery | null): Promise<void> {
    const { ledger, reader } = this;
    const queued = [...ledger.lane.queued];
    const expired: Member[] = [];
    const withheld: Member[] = [];
    for (; queued.length > 0; queued.shift()) {
      const member = queued[0]!;
      const event = await reader.at(member[0]);
      if (event === null) expired.push(member);
      else if (!this.wanted(event)) withheld.push(member);
      else if (!packet.add(event, await reader.data(event), member[1])) break;
    }
    ledger.update({ queued });

    const recordOf = async (members: Member[]): Promise<Delivery> => {
      const [position, sequence] = members[0]!;
      const basis = earlier?.sequence === sequence
        ? earlier
        : ledger.open(await reader.at(position));
      return withMembers(basis, members, members.length > 1);
    };
    if (expired.length > 0) ledger.expire(await recordOf(expired));
    if (withheld.length === 0) return;
    const record = await recordOf(withheld);
    ledger.save({ ...record, status: "withheld" });
    // Once redelivered it would stop the purge of a run that it lies in, so the run ends before it.
    ledger.fileRecent();
    ledger.update({ runExpiresAt: 0 });
    if (record.id === earlier?.id) ledger.update(LINE_CLEARED);
  }

  async #takeFromLog(packet: Packet<StoredEvent>): Promise<void> {
    const { ledger, reader } = this;
    let { position, sequence, missed } = ledger.lane;
    for (let looked = 0; !packet.isFull; looked++) {
      this.unfinished = looked === MAX_LOOKED_AT;
      const next = this.unfinished ? null : await reader.next(position);
      if (next === null) break;
      if ("expiredThrough" in next) {
        // What a replay no longer finds has had its turn already.
        missed += Math.max(
          0,
          next.expiredThrough - Math.max(position, ledger.lane.replay?.through ?? 0),
        );
        position = Math.max(position, next.expiredThrough);
        continue;
      }
      if (this.wanted(next)) {
        if (!packet.add(next, await reader.data(next), sequence + 1)) break;
        sequence++;
      }
      position = next.position;
    }
    ledger.update({ position, sequence, missed });
  }
}
