import type { Order, Webhook, WebhookRequest } from "../../scripts/crash/checker/history.ts";
import { breaks, type Change } from "./breaks.ts";
import { event, request, webhook } from "./sound_history.ts";

// Events 1 and 3 are of one object, and event 2 of another.
const only = (...given: Parameters<typeof webhook>): Change => (history) =>
  history.webhooks = [webhook(...given)];

const [one, two, three] = [request(0, [1]), request(0, [2]), request(0, [3])];
const slow = (request: WebhookRequest) => ({ ...request, answeredAt: request.at + 100 });
const failed = request(0, [1], "fail");
const refused = request(0, [1], "refuse");
const OUT_OF_ORDER = ["sent out of order"];

breaks("lets objects overtake each other", [], only("object", [failed, two, one, three]));
breaks("finds a swap within an object", OUT_OF_ORDER, only("object", [three, two, one]));
breaks(
  "finds an object that goes on after a failure",
  OUT_OF_ORDER,
  only("object", [failed, three, one, two]),
);
breaks(
  "finds two events of an object in flight",
  OUT_OF_ORDER,
  only("object", [slow(one), three, two]),
);
breaks("lets a batch hold an object twice", [], only("object", [request(0, [1, 3]), two]));
breaks("finds a swap within a batch", OUT_OF_ORDER, only("object", [request(0, [3, 1]), two]));
breaks(
  "finds a batch that overtakes one of its objects",
  OUT_OF_ORDER,
  only("object", [failed, request(0, [2, 3]), one]),
);
breaks(
  "finds a kill that repeats an object's earlier event",
  ["earlier event after a later one"],
  only("object", [one, two, three, request(1, [1])]),
);
breaks(
  "lets a kill repeat each object's latest event",
  [],
  only("object", [one, two, three, request(1, [3]), request(1, [2])]),
);

breaks("lets unordered events come anyhow", [], only("none", [three, one, two, request(1, [1])]));
breaks(
  "finds an unordered event lost",
  ["event not delivered"],
  only("none", [three, failed, two]),
);
breaks("finds an unordered repeat", ["unexplained repeat"], only("none", [one, two, three, one]));
breaks(
  "finds a kill that repeats more than can be in flight",
  ["too many repeats"],
  only("none", [one, two, three, request(1, [1]), request(1, [2]), request(1, [3])]),
);
breaks(
  "finds too many requests at once",
  ["too many in flight"],
  only("none", [one, two, three].map(slow)),
);
breaks(
  "finds numbers given in the order of sending",
  ["sequence not the feed's"],
  only("none", [{ ...one, events: [3, 2, 1].map((n, at) => ({ ...event(n), sequence: at + 1 })) }]),
);
breaks(
  "lets a refused batch come again in halves",
  [],
  only("none", [request(0, [1, 2, 3], "refuse"), request(0, [1, 2]), three]),
);
breaks(
  "lets a batch that hangs come again in halves, by object",
  [],
  only("object", [request(0, [1, 2, 3], "hang"), request(0, [1, 3]), two]),
);
breaks(
  "finds a strict batch that is halved without a refusal",
  ["batch changed"],
  only("strict", [request(0, [1, 2, 3], "fail"), request(0, [1, 2]), three]),
);
breaks(
  "finds a batch that is halved after it was accepted",
  ["batch changed"],
  only("none", [request(0, [1, 2, 3]), request(1, [1, 2]), request(1, [3])]),
);
breaks(
  "finds a batch that is retried with other events",
  ["batch changed"],
  only("none", [request(0, [1, 2], "fail"), request(0, [1, 2, 3])]),
);
breaks(
  "finds a late resume of parallel requests",
  ["slow resume"],
  only("object", [one, two, request(2, [3])]),
);
breaks(
  "lets an object's scheduled retry be late",
  [],
  only("object", [failed, two, request(2, [1]), request(2, [3])], { concurrency: 1 }),
);

const skipping = { skipAfter: 2, givenUp: [1] };
for (const order of ["strict", "object", "none"] as const) {
  const giving = (requests: WebhookRequest[], more: Partial<Webhook> = skipping) =>
    only(order, [...requests, two, three], more);
  breaks(`lets order ${order} give an event up`, [], giving([refused, failed, refused]));
  breaks(
    `finds an outage taken for a refusal in order ${order}`,
    ["given up early"],
    giving([failed, refused]),
  );
  breaks(
    `finds a refusal too many in order ${order}`,
    ["not given up"],
    giving([refused, refused, refused]),
  );
}
breaks(
  "lets a kill lose a refusal",
  [],
  only("none", [two, three, refused, refused, request(1, [1], "refuse")], skipping),
);
breaks(
  "lets a resume forgive a refusal",
  [],
  only("none", [two, three, refused, refused, refused], { ...skipping, resumes: [0] }),
);
breaks(
  "finds an event given up that is not listed",
  ["event not delivered"],
  only("none", [refused, refused, two, three], { skipAfter: 2 }),
);
breaks(
  "finds an accepted event listed as failed",
  ["given up without a refusal"],
  only("none", [two, three, refused, refused, request(1, [1])], skipping),
);
breaks(
  "finds strict order giving up unasked",
  ["given up early"],
  only("strict", [...Array(10).fill(refused), two, three], { givenUp: [1] }),
);
breaks(
  "finds an object that goes on before its event is given up",
  ["earlier event after a later one"],
  only("object", [refused, two, three, refused], skipping),
);

/** The events are published by 40 ms, and the requests of the first life arrive at 500 ms. */
function changing(from: Order, to: Order, at: number, requests: WebhookRequest[], concurrency = 2) {
  const orders = [
    { order: from, askedAt: 0, acknowledgedAt: 0 },
    { order: to, askedAt: at, acknowledgedAt: at + 1 },
  ];
  return only(from, requests, { orders, concurrency });
}

const backwards = [three, two, one];
breaks("lets a change to no order take effect", [], changing("strict", "none", 400, backwards));
breaks(
  "holds requests before a change to the old order",
  OUT_OF_ORDER,
  changing("strict", "none", 600, backwards),
);
breaks(
  "holds events published after a change to the new order",
  OUT_OF_ORDER,
  changing("none", "object", 5, backwards),
);
breaks(
  "holds a process started after a change to the new order",
  OUT_OF_ORDER,
  changing("none", "object", 600, [failed, two, request(1, [3]), request(1, [1])]),
);
breaks(
  "holds requests at a change to what both orders promise",
  OUT_OF_ORDER,
  changing("object", "strict", 400, backwards),
);
breaks(
  "lets what was in flight at a change keep the old order",
  [],
  changing("none", "strict", 400, backwards),
);
breaks(
  "finds more of the old order than was in flight",
  ["change of order ignored"],
  changing("none", "strict", 400, backwards, 1),
);
breaks(
  "lets a change of order split a batch",
  [],
  changing("object", "strict", 400, [request(0, [1, 3], "fail"), one, two, three]),
);
