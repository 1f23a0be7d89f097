import assert from "node:assert/strict";
import { MemoryBudget } from "../../../src/forms/intake/memory_budget.ts";
import { Post } from "../../../src/forms/intake/post.ts";
import { readPost } from "../../../src/forms/intake/read_post.ts";
import { toBytes } from "../../../src/platform/bytes.ts";
import { MINUTE } from "../../../src/platform/clock.ts";
import { FakeClock } from "../../support/fake_clock.ts";

Deno.test("an upload that trickles in is given up after twenty minutes", async () => {
  const clock = new FakeClock();
  function* trickle() {
    yield toBytes('--b\r\nContent-Disposition: form-data; name="cv"; filename="a.txt"\r\n\r\n');
    for (let minute = 0; minute < 30; minute++) {
      clock.set(clock.now() + MINUTE);
      yield toBytes("a");
    }
    yield toBytes("\r\n--b--\r\n");
  }
  const request = new Request("http://localhost/", {
    method: "POST",
    headers: { "content-type": "multipart/form-data; boundary=b" },
    body: ReadableStream.from(trickle()),
  });
  using share = new MemoryBudget().open();
  await assert.rejects(readPost(request, new Post(), share, clock), { status: 400 });
});
