import type { Entry } from "../database.ts";
import { justAfter } from "../store.ts";
import type { Key } from "../transaction.ts";
import { connect, disconnect } from "./pool.ts";
import { listStatement } from "./statements.ts";

const PAGE_ROWS = 200;

/** At Repeatable Read, every statement of a transaction sees the same commits, and blocks none. */
export async function readSnapshot(
  url: string,
  take: (page: Entry<unknown>[]) => Promise<void>,
): Promise<void> {
  const sql = connect(url, { max: 1, max_lifetime: null });
  await sql.begin("isolation level repeatable read read only", async (transaction) => {
    let from: Key | undefined;
    while (true) {
      const [page = []] = await listStatement([{ prefix: [], limit: PAGE_ROWS, from }])(
        transaction,
      );
      await take(page);
      if (page.length < PAGE_ROWS) return;
      from = justAfter(page.at(-1)!.key);
    }
  }).finally(() => disconnect(sql));
}
