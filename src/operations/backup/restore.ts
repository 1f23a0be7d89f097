import { OperatorError } from "../../platform/errors.ts";
import type { FileStore } from "../../platform/files/file_store.ts";
import type { Sealer } from "../../platform/sealing.ts";
import {
  assertKeyFits,
  assertNotNewer,
  INSTALLATION_KEY,
  RESTORING_KEY,
} from "../../platform/store/format.ts";
import type { Store } from "../../platform/store/store.ts";
import { TEMPORARY, Transaction } from "../../platform/store/transaction.ts";
import { type Header, readArchive } from "./archive.ts";
import type { Tally } from "./backup.ts";

export interface RestoreParts {
  store: Store;
  /** Null when the secret key is not in place yet. */
  sealer: Sealer | null;
  files: FileStore | null;
  onProgress(done: Tally, total: Tally): void;
}

/** Fills an empty store from a backup. Nothing is written until the whole file has been checked. */
export async function restore(
  { store, sealer, files, onProgress }: RestoreParts,
  path: string,
): Promise<Header & Tally> {
  const resuming = await store.value(RESTORING_KEY) !== null;
  if (!resuming) await assertEmpty(store);
  const total: Tally = { records: 0, files: 0 };
  const header = await readArchive(
    path,
    (item) => void total["file" in item ? "files" : "records"]++,
  );
  assertNotNewer(header.installation);
  if (sealer) assertKeyFits(header.installation, sealer);
  if (total.files > 0 && files === null) {
    throw new OperatorError(
      "This backup has attachments, and a remote store keeps those in PRIVATE_MEDIA_BUCKET. Set it.",
    );
  }

  // Until the mark goes, no server starts on this store, and another restore may start over.
  const begin = new Transaction().check({ key: INSTALLATION_KEY, versionstamp: null }).set(
    RESTORING_KEY,
    true,
  );
  if (!await store.commit(begin)) throw notEmpty();
  const writer = new BulkWriter(store);
  for await (const { key } of resuming ? store.scan([]) : []) {
    if (key[0] !== RESTORING_KEY[0]) await writer.add(new Transaction().delete(key));
  }
  await writer.flush();

  const done: Tally = { records: 0, files: 0 };
  await readArchive(path, async (item) => {
    await ("file" in item
      ? files!.put(fileName(item.file), item.bytes)
      : writer.add(new Transaction().set(item.key, item.value)));
    done["file" in item ? "files" : "records"]++;
    onProgress(done, total);
  });
  await writer.add(
    new Transaction().set(INSTALLATION_KEY, header.installation).delete(RESTORING_KEY),
  );
  await writer.flush();
  return { ...header, ...total };
}

function notEmpty(): Error {
  return new OperatorError(
    "The store is not empty. Restore into a new POSTERN_DATA folder, or an empty remote store.",
  );
}

async function assertEmpty(store: Store): Promise<void> {
  for await (const { key } of store.scan([])) if (key[0] !== TEMPORARY) throw notEmpty();
}

/** A name from a file must not reach outside the file store. */
function fileName(name: string): string {
  if (/^\w+$/.test(name)) return name;
  throw new OperatorError("The backup names a file that Postern did not write.");
}

/** Packs writes into as few commits as will hold them. */
class BulkWriter {
  #pending = new Transaction();

  constructor(private readonly store: Store) {}

  async add(writes: Transaction): Promise<void> {
    if (!this.#pending.fits(writes)) await this.flush();
    this.#pending.include(writes);
  }

  async flush(): Promise<void> {
    if (this.#pending.mutations.length > 0) await this.store.commit(this.#pending);
    this.#pending = new Transaction();
  }
}
