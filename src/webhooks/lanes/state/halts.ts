// A halt is a pause or disabling of a webhook by the service itself. Only a resume ends it.

export interface Halt {
  status: "paused" | "disabled";
  reason: "too_many_failures" | "gone";
  /** Tells this halt from the webhook's earlier ones, so that each is announced once. */
  key: string;
}

export interface Halts {
  readonly halt: Halt | null;
  /** A halt whose `webhook.endpoint_disabled` event may not be in the log yet. */
  readonly unannounced: Halt | null;
  /** True from a halt until the first success after a resume, of which the operator is told. */
  readonly awaitsRecovery: boolean;
}

export const NO_HALTS: Halts = { halt: null, unannounced: null, awaitsRecovery: false };

/** A webhook that is halted already is halted again only if its receiver is now gone. */
export function haltFor(halts: Halts, reason: Halt["reason"], revision: number): Halts {
  const status = reason === "gone" ? "disabled" : "paused";
  if (halts.halt?.status === "disabled" || halts.halt?.status === status) return halts;
  const halt: Halt = { status, reason, key: `${status} at ${revision}` };
  return { halt, unannounced: halt, awaitsRecovery: true };
}

export function noteAnnounced(halts: Halts, key: string | null): Halts {
  return halts.unannounced?.key === key ? { ...halts, unannounced: null } : halts;
}

export function resume(halts: Halts): Halts {
  return { ...halts, halt: null };
}

export function noteSuccess(halts: Halts): Halts {
  return halts.awaitsRecovery && halts.halt === null ? { ...halts, awaitsRecovery: false } : halts;
}
