import { setTimeout } from "node:timers/promises";

/**
 * Waits for real sockets and files to catch up: repeats `check` until it neither throws nor
 * answers false, null or undefined. The limit only turns a hang into a failure.
 */
export async function eventually<T>(check: () => T | Promise<T>, limitMs = 30_000) {
  const deadline = Date.now() + limitMs;
  while (true) {
    let failure: unknown = new Error(`Still not true: ${check}`);
    try {
      const result = await check();
      if (result !== false && result !== null && result !== undefined) {
        return result as Exclude<NonNullable<T>, false>;
      }
    } catch (error) {
      failure = error;
    }
    if (Date.now() > deadline) throw failure;
    await setTimeout(5);
  }
}
