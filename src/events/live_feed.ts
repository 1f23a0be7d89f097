import type { Actor } from "../access/actor.ts";
import { SECOND, within } from "../platform/clock.ts";
import { invalidField } from "../platform/errors.ts";
import type { Page } from "../platform/http/paging.ts";
import type { Platform } from "../platform/platform.ts";
import type { Feed, FeedQuery } from "./feed.ts";
import type { EventLog } from "./log/event_log.ts";

/** Nothing tells a node of another node's writes, so with a remote store it asks. */
const REMOTE_POLL = SECOND / 2;

/** Holds a reader's request until the feed has something for it. */
export class LiveFeed {
  readonly #waiting = new Set<{ orgId: number; wake(): void }>();

  constructor(
    private readonly platform: Pick<Platform, "store" | "clock">,
    private readonly feed: Feed,
    log: EventLog,
    private readonly stopping: AbortSignal,
  ) {
    log.appended.on(({ orgId }) =>
      this.#waiting.forEach((reader) => reader.orgId === orgId && reader.wake())
    );
    stopping.addEventListener("abort", () => this.#waiting.forEach((reader) => reader.wake()));
  }

  /** The key is checked again after each read, so it gets nothing stored since it was revoked. */
  async page(
    actor: Actor,
    { wait, ...query }: FeedQuery & { wait: number },
    checkKey: () => Promise<unknown>,
  ): Promise<Page<string>> {
    const { clock, store } = this.platform;
    if (wait > 0 && query.order === "desc") {
      throw invalidField(
        "wait",
        "invalid_value",
        "New events come at the end of the feed. Leave out order=desc.",
      );
    }
    const deadline = clock.now() + wait * SECOND;
    for (let after = query.after;;) {
      // Listening starts before the read, so that no event falls between the two.
      const { promise: woken, resolve: wake } = Promise.withResolvers<void>();
      const reader = { orgId: actor.orgId, wake };
      this.#waiting.add(reader);
      try {
        const page = await this.feed.page(actor, { ...query, after });
        await checkKey();
        const left = deadline - clock.now();
        if (page.data.length > 0 || page.has_more || left <= 0 || this.stopping.aborted) {
          return page;
        }
        after = page.next_cursor!;
        await within(clock, store.remote ? Math.min(left, REMOTE_POLL) : left, woken, () => {});
      } finally {
        this.#waiting.delete(reader);
      }
    }
  }
}
