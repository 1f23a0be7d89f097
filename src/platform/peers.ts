import { hash } from "node:crypto";
import { z } from "zod";
import { type Cancel, type Clock, SECOND } from "./clock.ts";
import type { Logger } from "./log.ts";
import { Signal } from "./signal.ts";
import type { HintChannel } from "./store/database.ts";

const BEAT = SECOND;
/** A node that has not been heard for this long is passed over. */
const SILENCE = 3 * BEAT;
/** Keeps a message under PostgreSQL's 8,000 bytes. */
const HINTS_PER_MESSAGE = 60;

type Hint = [topic: string, id: string, detail?: string];

const messageSchema = z.object({
  node: z.string(),
  /** Whether it hears hints, and takes its share of the work. */
  takesWork: z.boolean(),
  /** Each is a topic, an id and perhaps a detail, with spaces between. */
  hints: z.array(z.string()),
  /** Shows that the hints are from a node with the same secret key. */
  signature: z.string().optional(),
});

/**
 * The other nodes, as far as they can be heard. All of this is a hint: polling finds the work that
 * a lost message told of, and leases keep two nodes that claim the same work apart. A node that
 * hears nobody takes all work for its own.
 */
export class Peers {
  /** A node has come or gone, so work has changed hands. */
  readonly changed = new Signal();
  readonly #node = crypto.randomUUID();
  readonly #hint = new Signal<Hint>();
  /** When each was last heard, in elapsed time. */
  readonly #others = new Map<string, number>();
  /** By topic and id, since a later hint replaces an earlier one. */
  readonly #unsent = new Map<string, Hint>();
  #state: "apart" | "listening" | "polling" = "apart";
  #heardSelfAt = -Infinity;
  #listenedAt = 0;
  #sending: Promise<void> | null = null;
  #hasMoreToSend = false;
  #stopListening: Cancel = () => {};
  #stopBeating: Cancel = () => {};

  constructor(
    /** Null on a store that carries no hints. */
    private readonly channel: HintChannel | null,
    private readonly clock: Clock,
    private readonly log: Logger,
    private readonly sign: (hints: string[]) => string,
  ) {}

  async join(): Promise<void> {
    if (this.channel === null) return;
    this.#state = "listening";
    this.#stopBeating = this.clock.after(BEAT, () => this.#beat());
    await this.#listen();
  }

  /** Hands this node's share to the others. */
  async leave(): Promise<void> {
    const wasListening = this.#state === "listening";
    this.#state = "apart";
    this.#stopBeating();
    this.#stopListening();
    if (wasListening) await this.#send();
  }

  /** Whether hints are getting through, as this node's own show. */
  get areHeard(): boolean {
    return this.#state === "listening" && this.clock.elapsed() - this.#heardSelfAt < SILENCE;
  }

  tell(...hint: Hint): void {
    if (this.#others.size === 0 && this.#state !== "polling") return;
    this.#unsent.set(`${hint[0]} ${hint[1]}`, hint);
    this.#send();
  }

  /** Any user of the database can send a hint, so a detail is passed on only if it was signed. */
  on(topic: string, listener: (id: string, detail?: string) => void): void {
    this.#hint.on(([heard, id, detail]) => heard === topic && listener(id, detail));
  }

  /** Each node draws a lot for the name, so one that comes or goes moves only its own share. */
  isMine(name: string): boolean {
    if (this.#others.size === 0) return true;
    const lotOf = (node: string): string => hash("sha1", node + name);
    const own = lotOf(this.#node);
    return this.#others.keys().every((node) => lotOf(node) < own);
  }

  async #listen(): Promise<void> {
    this.#stopListening();
    this.#listenedAt = this.clock.elapsed();
    const { isPossible, cancel } = this.channel!.listen((text) => this.#hear(text));
    this.#stopListening = cancel;
    // After a failure this node does not hear itself, and so tries again.
    const listens = await isPossible.catch(() => null);
    if (this.#state !== "listening" || listens === null) return;
    if (listens) return void this.#send();
    cancel();
    this.#stopBeating();
    this.#state = "polling";
    this.log.info("the database is behind a pooler, so this node polls for the others' work");
  }

  #beat(): void {
    this.#stopBeating = this.clock.after(BEAT, () => this.#beat());
    const oldest = this.clock.elapsed() - SILENCE;
    for (const [node, heardAt] of this.#others) if (heardAt < oldest) this.#forget(node);
    // Twice as long, since a connection may have to wait out a silent host first.
    if (Math.max(this.#heardSelfAt, this.#listenedAt) < oldest - SILENCE) this.#listen();
    else this.#send();
  }

  #hear(text: string): void {
    const message = parseMessage(text);
    if (message === null || this.#state !== "listening") return;
    const { node, takesWork, hints, signature } = message;
    if (node === this.#node) return void (this.#heardSelfAt = this.clock.elapsed());
    if (takesWork) this.#note(node);
    else this.#forget(node);
    const partsToTrust = signature === this.sign(hints) ? 3 : 2;
    for (const hint of hints) this.#hint.emit(hint.split(" ", partsToTrust) as Hint);
  }

  #note(node: string): void {
    const isNew = !this.#others.has(node);
    this.#others.set(node, this.clock.elapsed());
    if (!isNew) return;
    // The newcomer learns of this node at once.
    this.#send();
    this.changed.emit();
  }

  #forget(node: string): void {
    if (this.#others.delete(node)) this.changed.emit();
  }

  /** One message is under way at a time, and the hints that come meanwhile share the next. */
  #send(): Promise<void> {
    this.#hasMoreToSend = true;
    return this.#sending ??= this.#sendAll();
  }

  async #sendAll(): Promise<void> {
    // The hints of one commit go together.
    await new Promise<void>(queueMicrotask);
    while (this.#hasMoreToSend) {
      const hints: string[] = [];
      for (const [name, hint] of this.#unsent.entries().take(HINTS_PER_MESSAGE)) {
        this.#unsent.delete(name);
        hints.push(hint.join(" "));
      }
      this.#hasMoreToSend = this.#unsent.size > 0;
      const takesWork = this.#state === "listening";
      const message = { node: this.#node, takesWork, hints, signature: this.sign(hints) };
      await this.channel!.send(JSON.stringify(message)).catch(() => this.#unsent.clear());
    }
    this.#sending = null;
  }
}

/** Any user of the database can send on the channel. */
function parseMessage(text: string): z.infer<typeof messageSchema> | null {
  try {
    return messageSchema.parse(JSON.parse(text));
  } catch {
    return null;
  }
}
