import { randomBytes, randomInt } from "node:crypto";
import type { Clock } from "./clock.ts";

/** A ULID's 128 bits as 32 hex digits: 48 of time, then 80 random. Sorts by time as text. */
export type Ulid = string;

export const FIRST_ULID: Ulid = "0".repeat(32);

export function ulidTime(id: Ulid): number {
  return parseInt(id.slice(0, 12), 16);
}

/** Sorts before every id made at `time` or later, and after every earlier one. */
export function ulidFloor(time: number): Ulid {
  return Math.max(0, Math.ceil(time)).toString(16).padStart(12, "0").padEnd(32, "0");
}

/** An id that sorts after `previous`, even when the clock stands still or steps back. */
export function nextUlid(previous: Ulid, now: number): Ulid {
  if (now > ulidTime(previous)) {
    return ulidFloor(now).slice(0, 12) + randomBytes(10).toString("hex");
  }
  const low = parseInt(previous.slice(20), 16) + randomInt(1, 2 ** 32);
  if (low < 2 ** 48) return previous.slice(0, 20) + low.toString(16).padStart(12, "0");
  return ((BigInt(`0x${previous.slice(0, 20)}`) << 48n) + BigInt(low)).toString(16).padStart(
    32,
    "0",
  );
}

/** Makes ids such as `wh_0199…`, each sorting after the last. */
export type NewId = (prefix: string) => string;

export function idMaker(clock: Clock): NewId {
  let last = FIRST_ULID;
  return (prefix) => `${prefix}_${last = nextUlid(last, clock.now())}`;
}

export function ulidOf(id: string): Ulid {
  return id.slice(-32);
}

/** 256 random bits that are safe in a URL, a header and a cookie. */
export function randomToken(): string {
  return randomBytes(32).toString("base64url");
}
