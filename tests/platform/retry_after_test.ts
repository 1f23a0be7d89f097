import assert from "node:assert/strict";
import * as fc from "fast-check";
import { retryAfterMs } from "../../src/platform/outbound/retry_after.ts";

const NOW = Date.UTC(2027, 0, 1);

Deno.test("whole seconds and HTTP dates give their wait, and a past date gives none", async () => {
  await fc.assert(
    fc.property(fc.integer({ min: -1e9, max: 1e10 }), (seconds) => {
      for (const header of [String(seconds), new Date(NOW + seconds * 1000).toUTCString()]) {
        assert.equal(retryAfterMs(header, NOW), Math.max(0, seconds * 1000));
      }
    }),
    { seed: 1 },
  );
  assert.equal(retryAfterMs("Friday, 01-Jan-27 00:02:00 GMT", NOW), 120_000);
  assert.equal(retryAfterMs("Fri Jan  1 00:02:00 2027", NOW), 120_000);
});

Deno.test("any other Retry-After is ignored", async () => {
  const nearMisses = fc.constantFrom("1.5", "+5", "1e3", "0x10", "5, 6", "2030-01-01T00:00:00Z");
  const other = fc.oneof(nearMisses, fc.string().filter((text) => !/^ *\d+ *$/.test(text)));
  await fc.assert(fc.property(other, (header) => retryAfterMs(header, NOW) === 0), { seed: 1 });
});
