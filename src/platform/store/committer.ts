import { type Clock, HOUR } from "../clock.ts";
import { askStore, StoreUnavailable } from "./deadline.ts";
import { GroupQueue, type Waiting } from "./group_queue.ts";
import { type Key, TEMPORARY, Transaction } from "./transaction.ts";

/** The new versionstamp of every key written, or `null` when a check failed. */
export type CommitResult = string | null;

interface Request {
  transaction: Transaction;
  leader?: Transaction;
}

type Member = Waiting<Request, CommitResult>;

/** `denokv` takes 10 checks in a commit, and the token needs one of them. */
const MAX_CHECKS = { embedded: 100, remote: 9 };

/** Sends transactions to Deno KV, joining those that cannot affect each other into one commit. */
export class Committer {
  readonly #queue: GroupQueue<Request, CommitResult>;

  constructor(
    private readonly kv: Deno.Kv,
    private readonly clock: Clock,
    private readonly remote: boolean,
  ) {
    this.#queue = new GroupQueue(clock, (members) => this.#flush(members));
  }

  commit(transaction: Transaction, leader?: Transaction): Promise<CommitResult> {
    return this.#queue.submit({ transaction, leader });
  }

  async #flush(members: Member[]): Promise<void> {
    const maxChecks = this.remote ? MAX_CHECKS.remote : MAX_CHECKS.embedded;
    const groups: Group[] = [];
    for (const member of members) {
      const { leader } = member.input;
      if (leader) {
        if (!groups.find((group) => group.holds(leader))?.admit(member)) member.resolve(null);
      } else if (!groups.at(-1)?.admit(member)) groups.push(new Group(member, maxChecks));
    }
    await Promise.all(groups.map(({ members, joined }) => this.#settle(members, joined)));
  }

  async #settle(members: Member[], joined: Transaction): Promise<void> {
    try {
      const result = await askStore(this.clock, () => this.#send(joined));
      if (result !== null || members.length === 1) {
        return members.forEach((member) => member.resolve(result));
      }
    } catch (error) {
      if (error instanceof StoreUnavailable || members.length === 1) {
        return members.forEach((member) => member.reject(error));
      }
    }
    // One member spoiled the commit, and only trying them apart tells which.
    await Promise.all(members.map((member) => {
      const { transaction, leader } = member.input;
      return leader ? member.resolve(null) : this.#settle([member], transaction);
    }));
  }

  async #send(transaction: Transaction): Promise<CommitResult> {
    const operation = toOperation(this.kv, transaction);
    if (!this.remote) {
      const result = await operation.commit();
      return result.ok ? result.versionstamp : null;
    }
    // KV Connect sends a commit again when the reply is lost, and reports what the second try
    // met. The token makes that try a conflict, and shows afterwards that the first went through.
    const token = [TEMPORARY, "commit", crypto.randomUUID()];
    operation.check({ key: token, versionstamp: null }).set(token, true, { expireIn: HOUR });
    const result = await operation.commit();
    return result.ok ? result.versionstamp : (await this.kv.get(token)).versionstamp;
  }
}

/** Any number may check one key, or add to one counter. A write shares its key with nobody. */
type Use = "check" | "add" | "write";

/** Transactions that fit one commit, none of which writes a key that another touches. */
class Group {
  readonly members: Member[] = [];
  readonly joined = new Transaction();
  readonly #uses = new Map<string, Use>();

  constructor(first: Member, private readonly maxChecks: number) {
    this.admit(first);
  }

  holds(transaction: Transaction): boolean {
    return this.members.some(({ input }) => input.transaction === transaction);
  }

  admit(member: Member): boolean {
    const { transaction } = member.input;
    const { checks, mutations } = transaction;
    // Two keys that join to the same text are only kept apart without need.
    const uses = checks.map(({ key }): [string, Use] => [key.join(), "check"]);
    for (const { type, key } of mutations) {
      uses.push([key.join(), type === "add" ? "add" : "write"]);
    }
    const clashes = !this.joined.fits(transaction) ||
      this.joined.checks.length + checks.length > this.maxChecks ||
      uses.some(([key, use]) =>
        this.#uses.has(key) && (use === "write" || use !== this.#uses.get(key))
      );
    if (clashes && this.members.length > 0) return false;
    for (const [key, use] of uses) {
      this.#uses.set(key, (this.#uses.get(key) ?? use) === use ? use : "write");
    }
    this.members.push(member);
    this.joined.include(transaction);
    return true;
  }
}

function keyText(key: Key): string {
  return JSON.stringify(key);
}

function toOperation(kv: Deno.Kv, { checks, mutations }: Transaction): Deno.AtomicOperation {
  const operation = kv.atomic().check(...checks);
  const sums = new Map<string, { key: Key; amount: number }>();
  const counted = new Set<unknown>();
  for (const mutation of mutations) {
    const { type, key } = mutation;
    // Sums are applied last, so one that a later write replaces is dropped here.
    if (type !== "add" && counted.has(key[0])) sums.delete(keyText(key));
    if (type === "set") operation.set(key, mutation.value, { expireIn: mutation.expireIn });
    else if (type === "delete") operation.delete(key);
    else {
      const text = keyText(key);
      sums.set(text, { key, amount: mutation.amount + (sums.get(text)?.amount ?? 0) });
      counted.add(key[0]);
    }
  }
  // Sums wrap at 64 bits, which is how a counter goes down.
  for (const { key, amount } of sums.values()) {
    operation.sum(key, BigInt.asUintN(64, BigInt(amount)));
  }
  return operation;
}
