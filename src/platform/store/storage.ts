import type { Clock } from "../clock.ts";
import { DataFolder, orMissing } from "../data_folder.ts";
import { OperatorError } from "../errors.ts";
import type { BucketSettings } from "../files/file_store.ts";
import { openFiles } from "../files/open_files.ts";
import type { Keyring } from "../keys/keyring.ts";
import { assertSlotFileWhole, openKeyring } from "../keys/open_keyring.ts";
import { errorFields, type Logger } from "../log.ts";
import { Sealer } from "../keys/sealer.ts";
import {
  compactDatabase,
  createDatabase,
  databaseSize,
  hasSelfExpiringRows,
  isDamage,
  isDiskFull,
  mayBeDiskFull,
  removeUnfinishedCopy,
} from "./database_file.ts";
import type { Database } from "./database.ts";
import { DiskFull } from "./deadline.ts";
import { adoptKeys, assertNotNewer, isCurrent, readInstallation, RESTORING_KEY } from "./format.ts";
import { KvDatabase } from "./kv_database.ts";
import { migrate, type MigrationStep } from "./migration.ts";
import { PostgresDatabase } from "./postgres/postgres_database.ts";
import { Reserve } from "./reserve.ts";
import { Store } from "./store.ts";
import { EMBEDDED_KV, REMOTE_KV } from "./traits.ts";

type StoreSettings =
  | { kind: "embedded"; folder: string; secretKey: Uint8Array | null }
  /** Without a `url`, the store that Deno Deploy provides. */
  | { kind: "remote"; url: string | undefined; secretKey: Uint8Array }
  | { kind: "postgres"; url: string; secretKey: Uint8Array };

/** `newSecretKey` is the one that a rotation moves to. */
export type StorageSettings = StoreSettings & { newSecretKey?: Uint8Array };

/** An open store, with the key that is known to fit it. */
export interface Storage {
  store: Store;
  sealer: Sealer;
  keyring: Keyring;
  /** Null with a remote store. */
  folder: DataFolder | null;
  close(): void;
}

/** An open store of which nothing is known, with the key if there is one. */
export type BareStorage = Omit<Storage, "sealer" | "keyring"> & { sealer: Sealer | null };

export interface StorageParts {
  clock: Clock;
  /** Keeps to `clock` on PostgreSQL too, where the time of day is otherwise the database's. */
  keepsOwnTime?: boolean;
  openKv(path?: string): Promise<Deno.Kv>;
}

/** Opens the store to serve from it. One of an older format is taken through `steps` first. */
export function openStorage(
  settings: StorageSettings,
  parts: StorageParts & { bucket?: BucketSettings | null; log?: Logger },
  steps: readonly MigrationStep[],
): Promise<Storage> {
  return open(settings, parts, "serve", async (bare, compactAndReopen) => {
    const { store, folder } = bare;
    if (await store.value(RESTORING_KEY)) {
      throw new OperatorError("A restore into this store did not finish. Run it again.");
    }
    const isInstalled = await readInstallation(store) !== null;
    if (!isInstalled && await folder?.wasInstalled()) throw databaseLost(folder!);
    if (!isInstalled && await store.reserve?.hasRoom() === false) throw new DiskFull();
    if (isInstalled && bare.sealer === null) throw keyMissing(bare);
    const sealer = bare.sealer ?? new Sealer(await folder!.createKey());
    await assertSlotFileWhole(bare);
    const storage = withKeys(bare, sealer);
    const files = openFiles(parts.bucket ?? null, { folder, store }, parts.clock);
    const migrated = await migrate({ ...storage, files }, steps, compactAndReopen, parts.log)
      .finally(() => storage.keyring.close());
    return withKeys({ ...bare, store: migrated }, sealer);
  });
}

/** Opens an existing store for a command, beside any server that is running on it. */
export function openStorageForCommand(
  settings: StorageSettings,
  parts: StorageParts,
): Promise<Storage> {
  return open(settings, parts, "command", async (bare) => {
    const installation = await readInstallation(bare.store);
    if (installation === null) throw noStore(settings);
    if (bare.sealer === null) throw keyMissing(bare);
    assertNotNewer(installation);
    adoptKeys(installation, bare.sealer);
    if (isCurrent(installation)) return withKeys(bare, bare.sealer);
    throw new OperatorError(
      "The store is in an older format. Use the release that wrote it, or start this one once.",
    );
  });
}

/** Opens a store for a restore, which sets nothing up. */
export function openBareStorage(
  settings: StorageSettings,
  parts: StorageParts,
): Promise<BareStorage> {
  return open(settings, parts, "restore", (bare) => Promise.resolve(bare));
}

/** Rewrites an embedded store's database, in whatever format it is. Answers with its size in bytes. */
export async function compactStorage(
  settings: StorageSettings,
): Promise<{ before: number; after: number }> {
  if (settings.kind !== "embedded") {
    throw new OperatorError("Only a data folder can be compacted, and this store is remote.");
  }
  const folder = new DataFolder(settings.folder);
  if (!await folder.hasDatabase()) throw noStore(settings);
  using _lock = await folder.lock();
  const before = await databaseSize(folder.database);
  await compact(folder).catch((error) => Promise.reject(explain(error, settings)));
  return { before, after: await databaseSize(folder.database) };
}

/** The caller holds the folder's lock, and has closed the database. */
async function compact(folder: DataFolder): Promise<void> {
  using _lock = await folder.lockOutCommands();
  // Compaction may use the reserved disk space. The next check of the disk reserves it again.
  await orMissing(Deno.truncate(folder.reserve));
  await compactDatabase(folder.database);
}

async function open<T>(
  settings: StorageSettings,
  { clock, keepsOwnTime, openKv }: StorageParts,
  purpose: "serve" | "restore" | "command",
  check: (bare: BareStorage, compactAndReopen: () => Promise<Store>) => Promise<T>,
): Promise<T> {
  const folder = settings.kind === "embedded" ? new DataFolder(settings.folder) : null;
  const reserve = folder && purpose === "serve" ? new Reserve(folder, clock) : null;
  let lock: Deno.FsFile | undefined;
  let database: Database | undefined;
  const close = (): void => {
    database?.close();
    lock?.close();
  };
  const openStore = async (): Promise<Store> => {
    if (settings.kind === "postgres") {
      const postgres = database = await PostgresDatabase.open(settings.url, clock);
      return new Store(postgres, keepsOwnTime ? clock : postgres.clock);
    }
    if (reserve && !await reserve.prepare() && await hasSelfExpiringRows(folder!.database)) {
      throw new DiskFull();
    }
    const kv = await openKv(settings.kind === "remote" ? settings.url : folder?.database);
    database = new KvDatabase(kv, folder === null ? REMOTE_KV : EMBEDDED_KV);
    return new Store(database, clock, reserve);
  };
  const compactAndReopen = async (): Promise<Store> => {
    database!.close();
    database = undefined;
    await compact(folder!);
    return await openStore();
  };
  try {
    if (folder && purpose === "command") {
      if (!await folder.hasDatabase()) throw noStore(settings);
      lock = await folder.lockForCommand();
    } else if (folder) {
      await folder.create();
      lock = await folder.lock();
      await prepareDatabase(folder, purpose === "restore");
    }
    const store = await openStore();
    // It is read first, since the end of a rotation renames it to the other's name.
    const nextKey = settings.newSecretKey ?? await folder?.readNextKey();
    const secretKey = settings.secretKey ?? await folder!.readKey();
    const sealer = secretKey && new Sealer(secretKey, nextKey);
    return await check({ store, sealer, folder, close }, compactAndReopen);
  } catch (error) {
    close();
    throw explain(error, settings);
  }
}

function withKeys(bare: BareStorage, sealer: Sealer): Storage {
  const keyring = openKeyring({ ...bare, sealer });
  const close = (): void => {
    keyring.close();
    bare.close();
  };
  return { ...bare, sealer, keyring, close };
}

async function prepareDatabase(folder: DataFolder, isRestore: boolean): Promise<void> {
  await removeUnfinishedCopy(folder.database);
  if (await folder.hasDatabase()) return;
  // This comes before any write, since SQLite would delete a log that may still be of use.
  if (!isRestore && await folder.wasInstalled()) throw databaseLost(folder);
  await createDatabase(folder.database);
}

function explain(error: unknown, settings: StorageSettings): Error {
  if (error instanceof OperatorError) return error;
  const [reason] = String(errorFields(error).error).split("\n");
  if (settings.kind === "embedded" && isDiskFull(error)) {
    return new OperatorError(
      `The disk that holds ${settings.folder} is too full, and nothing is lost. A migration or ` +
        "a compaction needs room for a second copy of the database. Make room and try again.",
    );
  }
  if (settings.kind === "embedded" && mayBeDiskFull(error)) {
    return new OperatorError(
      `Cannot open the store (${reason}). The disk that holds ${settings.folder} may be too full, or failing.`,
    );
  }
  if (settings.kind === "embedded" && isDamage(error)) {
    return new OperatorError(
      `The database in ${settings.folder} is damaged (${reason}). ` +
        "Set POSTERN_DATA to a new folder, and run `postern restore` with your latest backup.",
    );
  }
  return new OperatorError(`Cannot open the store (${reason}). Check ${settingOf(settings)}.`);
}

function databaseLost({ path }: DataFolder): Error {
  return new OperatorError(
    `${path} has held a store, but its postern.db is missing or empty. Put that file back, or ` +
      "run `postern restore` with your latest backup. To start anew instead, delete the folder.",
  );
}

function settingOf({ kind }: StorageSettings): string {
  if (kind === "postgres") return "POSTERN_DATABASE_URL";
  return kind === "embedded" ? "POSTERN_DATA" : "POSTERN_KV_URL and DENO_KV_ACCESS_TOKEN";
}

function noStore(settings: StorageSettings): Error {
  return new OperatorError(
    `There is no store here yet. Check ${settingOf(settings)}, or start Postern once.`,
  );
}

function keyMissing({ folder }: BareStorage): Error {
  return new OperatorError(
    `The store in ${folder?.path} is sealed and its key is missing. ` +
      "Set POSTERN_SECRET_KEY, or put secret.key back in that folder.",
  );
}
