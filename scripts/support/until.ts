import { setTimeout as sleep } from "node:timers/promises";

const POLL_MS = 50;

/** Waits for something that another process does, and fails rather than wait for ever. */
export async function until(
  what: string,
  holds: () => boolean | Promise<boolean>,
  deadlineMs = 30_000,
): Promise<void> {
  const end = Date.now() + deadlineMs;
  while (!await holds()) {
    if (Date.now() > end) throw new Error(`Waited ${deadlineMs / 1000} s in vain for ${what}.`);
    await sleep(POLL_MS);
  }
}
