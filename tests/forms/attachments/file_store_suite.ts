import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { MIB } from "../../../src/platform/bytes.ts";
import type { FileStore } from "../../../src/platform/files/file_store.ts";

const noise = (size: number) => new Uint8Array(randomBytes(size));

/** What every file store must do. It is given empty. */
export async function checkFileStore(t: Deno.TestContext, files: FileStore) {
  await t.step("a file that was never stored reads as null, and can be deleted", async () => {
    assert.equal(await files.get("att_missing"), null);
    await files.delete("att_missing");
  });
  await t.step("files of every size, stored at once, come back byte for byte", async () => {
    await Promise.all([1, 1000, 65_537, 5 * MIB + 28].map(async (size) => {
      const bytes = noise(size);
      await files.put(`att_${size}`, bytes);
      assert.deepEqual(await files.get(`att_${size}`), bytes);
    }));
  });
  await t.step("a second write replaces the first, with only the bytes in view", async () => {
    const bytes = noise(100);
    await files.put("att_twice", bytes);
    await files.put("att_twice", bytes.subarray(10, 20));
    assert.deepEqual(await files.get("att_twice"), bytes.slice(10, 20));
  });
  await t.step("deleting removes that file alone, and can be repeated", async () => {
    for (const name of ["att_a", "att_ab"]) await files.put(name, noise(5));
    await files.delete("att_a");
    await files.delete("att_a");
    assert.equal(await files.get("att_a"), null);
    assert.equal((await files.get("att_ab"))?.length, 5);
  });
}
