import assert from "node:assert/strict";
import { assertRefused } from "../support/api.ts";
import { TestApp } from "../support/app.ts";
import { Receiver } from "../support/receiver.ts";
import { assertInvalid, card, CATALOG, FEED, readFeed } from "./helpers.ts";

const EVENTS = {
  plain: {},
  handbook: card({ collection: "handbook", tags: ["red", "blue"] }),
  numbered: card({ collection: 7, tags: ["green"] }),
  moved: {
    ...card({ collection: "handbook", tags: ["red"] }),
    access: { collection: "hr", tags: [] },
  },
  collection: { type: "collection.created", object: { type: "collection", id: "handbook" } },
  raised: { access: { role: "editor" } },
  profiled: { access: { data_profiles: ["eu"] } },
  announcement: { type: "announcement.sent" },
  job: { type: "job.failed", access: { role: "viewer" } },
};
const ALL = Object.keys(EVENTS);
const allBut = (...names: string[]) => ALL.filter((name) => !names.includes(name));
const namesOf = (events: { api_version: string }[]) => events.map((event) => event.api_version);

async function publishAll({ api }: TestApp) {
  const ids: Record<string, string> = {};
  for (const [name, event] of Object.entries(EVENTS)) {
    ids[name] = (await api.publish({ ...event, api_version: name })).id;
  }
  return ids;
}

Deno.test("a key's profile and collections limit the feed and single events alike", async () => {
  await using app = await TestApp.start();
  const ids = await publishAll(app);
  const cases: [object, string[]][] = [
    [{}, ALL],
    [{ data_profile: "eu" }, ALL],
    [{ data_profile: "us" }, allBut("profiled")],
    [{ collections: ["handbook"] }, ["handbook", "collection", "announcement", "job"]],
    [{ collections: ["7", "hr"] }, ["numbered", "moved", "announcement", "job"]],
  ];
  for (const [limits, expected] of cases) {
    const reader = await app.api.newKey({ role: "admin", scopes: ["webhooks:manage"], ...limits });
    assert.deepEqual(namesOf((await readFeed(reader)).data), expected);
    for (const name of ALL) {
      const { status } = await reader.get(`${FEED}/${ids[name]}`);
      assert.equal(status, expected.includes(name) ? 200 : 404, name);
    }
  }
  const other = await app.api.newOrg();
  assert.deepEqual((await readFeed(other)).ids, []);
  assertRefused(await other.get(`${FEED}/${ids.plain}`), 404);
});

Deno.test("a webhook gets what its access allows and its masks and filters choose", async () => {
  await using app = await TestApp.start();
  await using receiver = new Receiver();
  const notCards = ["collection", "announcement"];
  const cases: [object, string[]][] = [
    [{}, allBut("raised", "profiled", "job")],
    [{ access: { role: "editor", data_profile: "eu" } }, allBut("job")],
    [{ access: { role: "admin" } }, ALL],
    [{ access: { collections: ["hr"] } }, ["moved", "announcement"]],
    [{ events: ["collection.*", "announcement.sent", "card.deleted"] }, notCards],
    [{ filter: { collections: ["hr", "7"] } }, ["numbered", "moved", ...notCards]],
    [{ filter: { tags: ["red", "green"] } }, ["handbook", "numbered", ...notCards]],
    [{ filter: { collections: ["7"], tags: ["red"] } }, notCards],
  ];
  for (const [index, [choice]] of cases.entries()) {
    const url = `${receiver.url}/${index}`;
    await app.api.ok("POST", "/v1/webhooks", { url, events: ["*"], ...choice });
  }
  await publishAll(app);
  await app.settle();
  for (const [index, [choice, expected]] of cases.entries()) {
    const bodies = receiver.requests.filter(({ path }) => path === `/${index}`).map((r) => r.body);
    assert.deepEqual(namesOf(bodies), expected, JSON.stringify(choice));
  }
});

Deno.test("saving a webhook lists the types it gets and misses, and refuses a dead mask", async () => {
  await using app = await TestApp.start();
  await using receiver = new Receiver();
  await app.api.ok("PUT", `${CATALOG}/order.paid`, { description: "Paid" });
  await app.api.ok("PUT", `${CATALOG}/order.audited`, { description: "Audited", role: "admin" });
  const create = (events: string[]) => app.api.post("/v1/webhooks", { url: receiver.url, events });
  const { body } = await create(["order.*"]);
  assert.deepEqual([body.event_types, body.hidden_event_types], [["order.paid"], [
    "order.audited",
  ]]);
  for (const dead of ["orders.*", "card.exploded", "user.*", "order.audited"]) {
    const events = ["card.*", dead];
    assertInvalid(await create(events), "events", "mask_matches_nothing");
    assertInvalid(await app.api.patch(`/v1/webhooks/${body.id}`, { events }), "events");
  }
});

Deno.test("a full delivery is the feed's event, and a thin one lacks only its data", async () => {
  await using app = await TestApp.start();
  await using full = new Receiver();
  await using thin = new Receiver();
  await app.api.ok("POST", "/v1/webhooks", { url: full.url, events: ["*"] });
  await app.api.ok("POST", "/v1/webhooks", { url: thin.url, events: ["*"], payload: "thin" });
  const { data, ...envelope } = await app.api.publish({ access: { collection: "hr" } });
  await app.settle();
  const common = { ...envelope, sequence: 1, test: false };
  assert.deepEqual(full.bodies, [{ ...common, payload: "full", data }]);
  assert.deepEqual(thin.bodies, [{ ...common, payload: "thin" }]);
});
