import { type Clock, HOUR } from "./clock.ts";
import { Signal } from "./signal.ts";
import type { Store } from "./store/store.ts";
import { type Key, Transaction } from "./store/transaction.ts";

/** The clock has come back from a forward jump. Whatever it stamped later than `at` is wrong. */
export interface SetBack {
  at: number;
  /** How far it went back, in milliseconds. */
  by: number;
}

/** A step back that undid no jump. Only a later step that undoes it shows it to be the mistake. */
export interface Fall {
  /** The time just before it, which also tells one fall from another. */
  from: number;
  /** The sum of that step and all since, in milliseconds. */
  moved: number;
}

/** What the features do to their records when the clock has returned to the true time. */
export interface Corrections {
  pullBack(setBack: SetBack): Promise<void>;
  bringForward(undone: Fall): Promise<void>;
}

export interface ClockRecord {
  /** The time of day when the clock was last checked. */
  seen: number;
  /** The latest time seen, so that a return from a wrong past is not taken for a new lead. */
  highest: number;
  /** The latest forward jump. */
  jump: { from: number; to: number; lead: number } | null;
  /** Set from when the clock steps back until every feature has corrected its records. */
  setBack: SetBack | null;
  /** Until it is undone, or the clock has caught up by running. */
  fall?: Fall;
  /** Until what was stored during it has been corrected. */
  undoneFall?: Fall;
}

export const CLOCK_KEY: Key = ["clock"];

/** A smaller step does no lasting harm, and is believed at once. */
const LARGEST_STEP = HOUR;
const HOLD = HOUR;

export function clockRecordAt(time: number): ClockRecord {
  return { seen: time, highest: time, jump: null, setBack: null };
}

/**
 * Notices when the time of day jumps, while running or between two runs. A long stop looks the
 * same as a wrong clock, so either is believed only once the new time has held for an hour.
 */
export class ClockWatch {
  /** The time has stepped, and `save` should follow before anything else is stored. */
  readonly stepped = new Signal();
  /**
   * The clock for whatever cannot be undone. In the hour after a forward jump it goes on from the
   * time before the jump, so it is never ahead of the true time.
   */
  readonly steady: Clock;
  #record: ClockRecord;
  #elapsed: number;

  private constructor(
    private readonly store: Store,
    private readonly clock: Clock,
    record: ClockRecord,
  ) {
    this.#record = record;
    this.#elapsed = clock.elapsed();
    this.steady = {
      now: () => this.#steadyTime(this.look()),
      elapsed: () => clock.elapsed(),
      after: (ms, callback) => clock.after(ms, callback),
    };
  }

  static async start(store: Store, clock: Clock): Promise<ClockWatch> {
    const record = await store.value<ClockRecord>(CLOCK_KEY) ?? clockRecordAt(clock.now());
    return new ClockWatch(store, clock, { ...record });
  }

  /** False in the hour after a forward jump. */
  get isSteady(): boolean {
    const now = this.look();
    return this.#steadyTime(now) === now;
  }

  /** Set while the clock may be wrongly in the past. A record that notes it can be corrected. */
  get fall(): Fall | undefined {
    this.look();
    return this.#record.fall;
  }

  /** Checks the time of day against the time that has passed, and answers with it. */
  look(): number {
    const now = this.clock.now();
    const elapsed = this.clock.elapsed();
    const expected = Math.round(this.#record.seen + elapsed - this.#elapsed);
    const hasStepped = Math.abs(now - expected) > LARGEST_STEP;
    if (this.#record.fall && expected >= this.#record.fall.from) delete this.#record.fall;
    if (hasStepped) this.#noteStep(expected, now);
    this.#elapsed = elapsed;
    this.#record.seen = now;
    this.#record.highest = Math.max(this.#record.highest, now);
    if (hasStepped) this.stepped.emit();
    return now;
  }

  /** Notes the time for the next run. After a return, it has what was stored corrected. */
  async save(corrections?: Corrections): Promise<void> {
    this.look();
    const { setBack, undoneFall } = this.#record;
    await this.store.commit(new Transaction().set(CLOCK_KEY, { ...this.#record }));
    if (corrections === undefined || !(setBack || undoneFall)) return;
    if (setBack) await corrections.pullBack(setBack);
    if (this.#record.setBack === setBack) this.#record.setBack = null;
    if (undoneFall) await corrections.bringForward(undoneFall);
    if (undoneFall && this.#record.undoneFall === undoneFall) this.#leaveThePast(undoneFall);
    await this.save();
  }

  /** The steady time goes on from before the fall, so that new ids sort after those from then. */
  #leaveThePast({ from }: Fall): void {
    const { jump } = this.#record;
    if (jump) this.#record.jump = { ...jump, from: Math.min(from, jump.to) };
    delete this.#record.undoneFall;
  }

  #noteStep(expected: number, now: number): void {
    const record = this.#record;
    const from = this.#steadyTime(expected);
    const by = expected - now;
    // Any other step back may itself be the mistake, and must not make stored records look old.
    if (by > 0 && record.jump !== null && by <= record.jump.lead + LARGEST_STEP) {
      // It may come back to a little before the jump, and what it stamped then was right.
      record.setBack = { at: Math.max(now, record.jump.to - record.jump.lead), by };
      record.highest = now;
    } else if (by > 0) record.fall ??= { from, moved: 0 };
    if (record.fall) {
      record.fall = { ...record.fall, moved: record.fall.moved - by };
      if (record.fall.moved >= -LARGEST_STEP) {
        record.undoneFall = record.fall;
        delete record.fall;
      }
    }
    const lead = now - (from < expected ? from : Math.max(from, record.highest));
    record.jump = now - from > LARGEST_STEP ? { from, to: now, lead } : null;
  }

  #steadyTime(now: number): number {
    const { jump } = this.#record;
    return jump !== null && now < jump.to + HOLD ? jump.from + now - jump.to : now;
  }
}
