import type { Cancel } from "../../clock.ts";
import type { HintChannel } from "../database.ts";
import { connect, disconnect, isBehindPooler, type Pool } from "./pool.ts";

/** The type's number in PostgreSQL's catalogue. */
const TEXT = 25;

/**
 * `LISTEN` and `NOTIFY`, outside any commit, so that a fault here costs only time. The channel is
 * named after the table, since installations in different schemas share a database's channels.
 */
export class PostgresHints implements HintChannel {
  constructor(private readonly url: string, private readonly pool: Pool) {}

  async send(text: string): Promise<void> {
    await this.pool.run((sql) =>
      sql`SELECT pg_notify('postern_' || 'postern_rows'::regclass::oid, ${sql.typed(text, TEXT)})`
    );
  }

  listen(hear: (text: string) => void): { isPossible: Promise<boolean>; cancel: Cancel } {
    const sql = connect(this.url, {
      max: 1,
      max_lifetime: null,
      onnotify: (_, text) => hear(text),
    });
    const begin = async (): Promise<boolean> => {
      // A pooler would lend the listening session to others, and hear nothing for this node.
      if (await isBehindPooler(sql)) return false;
      const rows = await sql<{ channel: string }[]>`
        SELECT 'postern_' || 'postern_rows'::regclass::oid AS channel`;
      await sql`LISTEN ${sql(rows[0]!.channel)}`;
      return true;
    };
    return { isPossible: begin(), cancel: () => disconnect(sql) };
  }
}
