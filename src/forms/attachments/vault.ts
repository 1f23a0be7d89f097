import { MINUTE } from "../../platform/clock.ts";
import { ApiError } from "../../platform/errors.ts";
import type { FileStore } from "../../platform/files/file_store.ts";
import { errorFields } from "../../platform/log.ts";
import type { Platform } from "../../platform/platform.ts";
import { DueIndex } from "../../platform/store/due_index.ts";
import type { ReadingTransaction } from "../../platform/store/store.ts";
import { type Key, Transaction } from "../../platform/store/transaction.ts";

/** Far longer than storing five files can take. */
const NOTE_LIFETIME = 15 * MINUTE;
/** Past this many, the file store is down and the rest can wait for the next purge. */
const MAX_FAILED_DELETES = 10;

/** Files that are being stored, and that no submission owns yet. */
const uploadNotes = new DueIndex<string[]>("upload_note");

/** Files that nothing refers to any more. */
export const fileTrash = new DueIndex<[fileId: string]>("file_trash");

export interface UploadNote {
  key: Key;
  ids: string[];
}

function unavailable(cause: unknown): ApiError {
  const message = "The file store is not answering. Try again in a moment.";
  return new ApiError(503, "files_unavailable", message, { retryAfterSeconds: 5, cause });
}

/** Keeps attachments sealed, and sees to it that no crash leaves one behind unowned. */
export class Vault {
  constructor(
    private readonly platform: Pick<Platform, "store" | "clock" | "sealer" | "log">,
    /** Null where nodes share neither a folder nor a bucket. */
    private readonly files: FileStore | null,
  ) {}

  get isAvailable(): boolean {
    return this.files !== null;
  }

  /** Notes the files, then stores them. Unless `adopt` commits, the purge deletes them. */
  async put(files: { id: string; bytes: Uint8Array }[]): Promise<UploadNote> {
    const { store, clock, sealer } = this.platform;
    const ids = files.map(({ id }) => id);
    const noting = new Transaction();
    const key = uploadNotes.add(noting, clock.now() + NOTE_LIFETIME, ids);
    await store.commit(noting);
    try {
      // One at a time, so that only one sealed copy is in memory.
      for (const { id, bytes } of files) {
        await this.#use((files) => files.put(id, sealer.seal(bytes, id)));
      }
    } finally {
      // A purge that claimed the note meanwhile has missed the files written since.
      if (!await store.begin().read(key)) await store.commit(this.trash(new Transaction(), ids));
    }
    return { key, ids };
  }

  /** Hands the files to the submission that `transaction` stores. */
  async adopt(transaction: ReadingTransaction, note: UploadNote): Promise<void> {
    if (await transaction.read(note.key)) return void transaction.delete(note.key);
    throw unavailable("the upload outlasted its note");
  }

  /** Claims a note for deletion. If a submission has adopted its files, nothing happens. */
  discard({ key, ids }: UploadNote): Promise<void> {
    return this.platform.store.transact(async (transaction) => {
      if (await transaction.read(key)) this.trash(transaction.delete(key), ids);
    });
  }

  trash(transaction: Transaction, ids: string[]): Transaction {
    for (const id of ids) fileTrash.add(transaction, this.platform.clock.now(), [id]);
    return transaction;
  }

  async get(id: string): Promise<Uint8Array<ArrayBuffer> | null> {
    const sealed = await this.#use((files) => files.get(id));
    return sealed && this.platform.sealer.open(sealed, id);
  }

  async purge(stopping: AbortSignal): Promise<void> {
    const { store, clock, log } = this.platform;
    for await (const { key, subject } of uploadNotes.dueBy(store, clock.now())) {
      await this.discard({ key, ids: subject });
    }
    let failures = 0;
    for await (const { key, subject: [id] } of fileTrash.dueBy(store, clock.now())) {
      if (stopping.aborted || failures === MAX_FAILED_DELETES) return;
      const transaction = new Transaction().delete(key);
      await this.#use((files) => files.delete(id)).catch((error) => {
        if (failures++ === 0) log.error("deleting a file failed; retrying", errorFields(error));
        // To the back of the queue, so that one stubborn file holds up no other.
        this.trash(transaction, [id]);
      });
      await store.commit(transaction);
    }
  }

  async #use<T>(call: (files: FileStore) => Promise<T>): Promise<T> {
    if (this.files === null) throw unavailable("PRIVATE_MEDIA_BUCKET is not set");
    return await call(this.files).catch((cause) => Promise.reject(unavailable(cause)));
  }
}
