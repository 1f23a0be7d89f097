// The service as it is, started 31 days from now, so that everything in its store has expired.
const realNow = Date.now;
Date.now = (): number => realNow() + 31 * 24 * 60 * 60 * 1000;
await import("../../main.ts");
