import assert from "node:assert/strict";
import { SECOND } from "../../src/platform/clock.ts";
import { eventually } from "../support/eventually.ts";
import { startScene } from "./scene.ts";

Deno.test("every 2xx is a success", async () => {
  const statuses = [200, 201, 202, 204, 299];
  await using scene = await startScene(({ body }) => statuses[body.sequence - 1]!);
  await scene.publish(5);
  await scene.app.settle();
  const deliveries = (await scene.deliveries()).reverse();
  assert.deepEqual(
    deliveries.map(({ status, attempts }) => [status, attempts.map((each) => each.status)]),
    statuses.map((status) => ["delivered", [status]]),
  );
});

Deno.test("a redirect fails, is not followed, and shows its Location", async () => {
  await using scene = await startScene();
  const location = `${scene.receiver.url}/moved`;
  scene.receiver.respond = () => Response.redirect(location, 302);
  await scene.publish();
  await scene.app.settle();
  assert.deepEqual(scene.receiver.requests.map(({ path }) => path), ["/"]);
  assert.partialDeepStrictEqual(await scene.deliveries(), [
    { status: "retrying", attempts: [{ status: 302, location }] },
  ]);
});

for (
  const [name, body, shown] of [
    ["100 KB", "x".repeat(100_000), "x".repeat(1024)],
    ["bytes that are not text", new Uint8Array([0x00, 0xff, 0xfe]), "\0\ufffd\ufffd"],
  ] as const
) {
  Deno.test(`an answer of ${name} is one success, and its start is listed`, async () => {
    await using scene = await startScene(() => new Response(body));
    await scene.publish(2);
    await scene.app.settle();
    assert.deepEqual(scene.sequences(), [1, 2]);
    const delivered = { status: "delivered", attempt_count: 1, attempts: [{ response: shown }] };
    assert.partialDeepStrictEqual(await scene.deliveries(), [delivered, delivered]);
  });
}

Deno.test("an answer of one byte a second for ever is one success", async () => {
  let drip: ReadableStreamDefaultController<Uint8Array> | undefined;
  let hungUp = false;
  const endless = new ReadableStream<Uint8Array>({
    start: (controller) => void (drip = controller),
    cancel: () => void (hungUp = true),
  });
  await using scene = await startScene(() => new Response(endless));
  await scene.publish();
  await scene.receiver.waitFor(1);
  try {
    // Small steps, so that the attempt's own deadline cannot pass on a slow machine.
    drip!.enqueue(new Uint8Array([46]));
    let elapsed = 0;
    await eventually(async () => {
      scene.app.clock.advance(5);
      if ((elapsed += 5) % SECOND === 0 && !hungUp) drip!.enqueue(new Uint8Array([46]));
      return (await scene.outcomes())[0] !== "1 pending";
    });
  } finally {
    if (!hungUp) drip!.close();
  }
  assert.partialDeepStrictEqual(await scene.deliveries(), [
    { status: "delivered", attempt_count: 1, attempts: [{ status: 200, error: null }] },
  ]);
});
