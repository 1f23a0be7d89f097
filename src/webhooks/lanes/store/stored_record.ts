// A lane's record as it is stored: one flat object, so no two of its parts may share a field name.
// It is written for every delivery, so it leaves out the fields that are as in a new record.
import type { Backoff } from "../state/backoff.ts";
import type { Cursor } from "../state/cursor.ts";
import type { Halts } from "../state/halts.ts";
import {
  type BacklogSummary,
  type Commands,
  type LaneRecord,
  NEW_RECORD,
  type Wake,
} from "../state/lane_record.ts";
import type { Pacing } from "../state/pacing.ts";

type Fields = Cursor & Backoff & Halts & Pacing & Commands & BacklogSummary & Wake;

/** The fields that the stored format has under another name. */
const STORED_NAMES = {
  step: "failures",
  resetRevision: "freshSince",
  retryNowRevision: "retriedNow",
  earlyProbes: "spareProbes",
  isThrottled: "askedForRest",
  cooldownUntil: "restUntil",
  bulkRedeliveries: "failedRedeliveries",
} as const;
type Renamed = typeof STORED_NAMES;

export type StoredRecord = {
  [Name in keyof Fields as Name extends keyof Renamed ? Renamed[Name] : Name]?: Fields[Name];
};

const DEFAULTS: Record<string, unknown> = Object.assign({}, ...Object.values(NEW_RECORD));

export function toStored(record: LaneRecord): StoredRecord {
  const stored: Record<string, unknown> = {};
  for (const part of Object.values(record)) {
    for (const name in part) {
      const value = part[name];
      const isEmpty = Array.isArray(value) && value.length === 0;
      if (!isEmpty && value !== DEFAULTS[name]) stored[storedName(name)] = value;
    }
  }
  return stored;
}

export function fromStored(stored: StoredRecord): LaneRecord {
  const filled = <Part extends object>(defaults: Part): Part => {
    const part = { ...defaults };
    for (const name in part) part[name] = stored[storedName(name) as never] ?? part[name];
    return part;
  };
  return {
    cursor: filled(NEW_RECORD.cursor),
    backoff: filled(NEW_RECORD.backoff),
    halts: filled(NEW_RECORD.halts),
    pacing: filled(NEW_RECORD.pacing),
    commands: filled(NEW_RECORD.commands),
    backlog: filled(NEW_RECORD.backlog),
    wake: filled(NEW_RECORD.wake),
  };
}

function storedName(name: string): string {
  return STORED_NAMES[name as keyof Renamed] ?? name;
}
