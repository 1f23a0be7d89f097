import { dirname, join } from "node:path";
// Deno 2.5 has no `backup`, and importing it by name would keep the whole program from loading.
import * as sqlite from "node:sqlite";
import { Vault } from "../../forms/attachments/vault.ts";
import { erase } from "../../forms/submissions/erasure.ts";
import { ALL_RECEIPTS, type Receipt } from "../../forms/submissions/receipt.ts";
import { type Clock, isoTime } from "../../platform/clock.ts";
import { orMissing, syncFolder } from "../../platform/data_folder.ts";
import { OperatorError } from "../../platform/errors.ts";
import type { FileStore } from "../../platform/files/file_store.ts";
import type { Logger } from "../../platform/log.ts";
import { INSTALLATION_KEY, readInstallation } from "../../platform/store/format.ts";
import { runningNodes } from "../../platform/store/health.ts";
import type { Storage } from "../../platform/store/storage.ts";
import { Store } from "../../platform/store/store.ts";
import { TEMPORARY } from "../../platform/store/transaction.ts";
import { type Item, writeArchive } from "./archive.ts";

export interface Tally {
  records: number;
  files: number;
}

export interface BackupParts {
  storage: Storage;
  files: FileStore | null;
  clock: Clock;
  log: Logger;
  /** Ends the backup early, with nothing left behind. */
  signal: AbortSignal;
  onProgress(tally: Tally): void;
}

/** Writes the store and its attachments to `path`, which appears only once it is whole. */
export async function backUp(
  parts: BackupParts,
  path: string,
): Promise<Tally & { lostFiles: string[] }> {
  const { storage, clock } = parts;
  if (await orMissing(Deno.stat(path))) {
    throw new OperatorError(`${path} exists already. Choose another name.`);
  }
  if (!(await orMissing(Deno.stat(dirname(path))))?.isDirectory) {
    throw new OperatorError(`There is no folder ${dirname(path)}. Create it first.`);
  }
  // Beside the target, where there is room, and not on a data disk that may be nearly full.
  const scratch = await Deno.makeTempDir({ dir: dirname(path), prefix: ".postern-backup-" });
  let copy: Deno.Kv | undefined;
  try {
    await assertNodesStopped(parts);
    const takenAt = isoTime(clock.now());
    if (storage.folder) {
      copy = await snapshot(storage.folder.database, join(scratch, "snapshot.db"));
    }
    const source = copy ? new Store(copy, clock, false) : storage.store;
    const result = { records: 0, files: 0, lostFiles: [] };
    const header = { takenAt, installation: (await readInstallation(source))! };
    await writeArchive(join(scratch, "backup"), header, itemsOf(parts, source, result));
    await assertNodesStopped(parts);
    await Deno.rename(join(scratch, "backup"), path);
    await syncFolder(dirname(path));
    return result;
  } finally {
    copy?.close();
    await Deno.remove(scratch, { recursive: true });
  }
}

/** A listing is no snapshot, and a remote store offers nothing better. */
async function assertNodesStopped({ storage: { store }, clock }: BackupParts): Promise<void> {
  const running = store.remote ? await runningNodes(store, clock.now()) : 0;
  if (running === 0) return;
  throw new OperatorError(
    `${running} of this store's nodes seem to be running. Stop them all first; one that was killed counts for 30 s.`,
  );
}

/** SQLite's own copy, in one step, of a database that a server may be writing to. */
async function snapshot(database: string, target: string): Promise<Deno.Kv> {
  if (!sqlite.backup) {
    throw new OperatorError("This Deno is too old to back up a data folder. Use 2.9 or later.");
  }
  using live = new sqlite.DatabaseSync(database, { readOnly: true });
  await sqlite.backup(live, target, { rate: 2 ** 31 - 1 });
  return await Deno.openKv(target);
}

async function* itemsOf(
  parts: BackupParts,
  source: Store,
  result: Tally & { lostFiles: string[] },
): AsyncIterable<Item> {
  const { storage: { store: live, sealer }, files, clock, log, signal, onProgress } = parts;
  const vault = new Vault({ store: source, clock, sealer, log }, files);
  for await (const { key, value: { site, id, kept } } of source.scan<Receipt>(ALL_RECEIPTS)) {
    for (const file of kept?.fileIds ?? []) {
      signal.throwIfAborted();
      if (files === null) {
        throw new OperatorError(
          "This store has attachments. Set PRIVATE_MEDIA_BUCKET to back them up.",
        );
      }
      const bytes = await files.get(file) as Uint8Array<ArrayBuffer> | null;
      if (bytes) {
        yield { file, bytes };
        onProgress({ ...result, files: ++result.files });
      } else if ((await live.value<Receipt>(key))?.kept) result.lostFiles.push(file);
      // Erased since the snapshot. Erasing it there too keeps the backup true to itself.
      else await erase({ store: source, clock, vault }, site, id);
    }
  }
  for await (const { key, value } of source.scan([])) {
    signal.throwIfAborted();
    if (key[0] === TEMPORARY || key[0] === INSTALLATION_KEY[0]) continue;
    yield { key, value };
    onProgress({ ...result, records: ++result.records });
  }
}
