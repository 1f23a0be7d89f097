import type { Clock } from "../../clock.ts";
import type { FileStore } from "../../files/file_store.ts";
import type { Commit, CommitResult, Database, Entry, Range } from "../database.ts";
import { POSTGRES } from "../traits.ts";
import type { Key } from "../transaction.ts";
import { DatabaseClock } from "./database_clock.ts";
import { fileTable } from "./file_table.ts";
import { PostgresHints } from "./hint_channel.ts";
import { joinCalls } from "./joined_calls.ts";
import { connect, disconnect, isBehindPooler, Pool } from "./pool.ts";
import { explainStart, prepareSchema } from "./schema.ts";
import { readSnapshot } from "./snapshot.ts";
import { commitStatement, type Listing, listStatement, readStatement } from "./statements.ts";

const ROWS_PER_JOINED_LISTING = 1000;

/** PostgreSQL as one table of ordered keys. Each call takes one statement and one round trip. */
export class PostgresDatabase implements Database {
  readonly traits = POSTGRES;
  readonly read: Database["read"];
  readonly files: FileStore;
  readonly #list: (listings: Listing[]) => Promise<Entry<unknown>[][]>;

  private constructor(
    private readonly url: string,
    readonly pool: Pool,
    readonly clock: DatabaseClock,
    readonly hints: PostgresHints,
    /** Apart from `pool`, where a commit would wait behind a file on its connection. */
    private readonly filePool: Pool,
  ) {
    this.files = fileTable(filePool);
    this.read = joinCalls(clock, (keys) => pool.run(readStatement(keys)), POSTGRES.keysPerRead);
    this.#list = joinCalls(
      clock,
      (listings: readonly Listing[]) => pool.run(listStatement(listings)),
      ROWS_PER_JOINED_LISTING,
      ({ limit }) => limit,
    );
  }

  static async open(url: string, local: Clock): Promise<PostgresDatabase> {
    const sql = connect(url, { max: 1 });
    const hasPooler = await prepareSchema(sql).then(() => isBehindPooler(sql)).catch(explainStart)
      .finally(() => disconnect(sql));
    const pool = new Pool(url, local, !hasPooler);
    try {
      const clock = await DatabaseClock.start(pool, local);
      const hints = new PostgresHints(url, pool);
      return new PostgresDatabase(url, pool, clock, hints, new Pool(url, local));
    } catch (error) {
      pool.close();
      throw error;
    }
  }

  async list(prefix: Key, range: Range): Promise<Entry<unknown>[]> {
    return (await this.#list([{ prefix, ...range }]))[0]!;
  }

  commit(commit: Commit): Promise<CommitResult> {
    return this.pool.run(commitStatement(commit));
  }

  readSnapshot(take: (page: Entry<unknown>[]) => Promise<void>): Promise<void> {
    return readSnapshot(this.url, take);
  }

  close(): void {
    this.clock.stop();
    this.pool.close();
    this.filePool.close();
  }
}
