import type { Clock } from "../clock.ts";
import { DataFolder, orMissing } from "../data_folder.ts";
import { OperatorError } from "../errors.ts";
import { errorFields } from "../log.ts";
import { Sealer } from "../sealing.ts";
import {
  assertKeyFits,
  assertNotNewer,
  FORMAT,
  readInstallation,
  RESTORING_KEY,
  upgrade,
} from "./format.ts";
import { Store } from "./store.ts";

export type StorageSettings =
  | { kind: "embedded"; folder: string; secretKey: Uint8Array | null }
  /** Without a `url`, the store that Deno Deploy provides. */
  | { kind: "remote"; url: string | undefined; secretKey: Uint8Array };

/** An open store, with the key that is known to fit it. */
export interface Storage {
  store: Store;
  sealer: Sealer;
  /** Null with a remote store. */
  folder: DataFolder | null;
  close(): void;
}

/** An open store of which nothing is known, with the key if there is one. */
export type BareStorage = Omit<Storage, "sealer"> & { sealer: Sealer | null };

export interface StorageParts {
  clock: Clock;
  openKv(path?: string): Promise<Deno.Kv>;
}

/** Opens the store to serve from it, in the current format, or refuses and leaves it as it was. */
export function openStorage(settings: StorageSettings, parts: StorageParts): Promise<Storage> {
  return open(settings, parts, "alone", async (bare) => {
    const { store, folder } = bare;
    if (await store.value(RESTORING_KEY)) {
      throw new OperatorError("A restore into this store did not finish. Run it again.");
    }
    if (bare.sealer === null && await readInstallation(store)) throw keyMissing(bare);
    const sealer = bare.sealer ?? new Sealer(await folder!.createKey());
    await upgrade(store, sealer);
    return { ...bare, sealer };
  });
}

/** Opens an existing store for a command, beside any server that is running on it. */
export function visitStorage(settings: StorageSettings, parts: StorageParts): Promise<Storage> {
  return open(settings, parts, "beside", async (bare) => {
    const installation = await readInstallation(bare.store);
    if (installation === null) throw noStore(settings);
    if (bare.sealer === null) throw keyMissing(bare);
    assertNotNewer(installation);
    assertKeyFits(installation, bare.sealer);
    if (installation.format === FORMAT) return { ...bare, sealer: bare.sealer };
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
  return open(settings, parts, "alone", (bare) => Promise.resolve(bare));
}

async function open<T>(
  settings: StorageSettings,
  { clock, openKv }: StorageParts,
  company: "alone" | "beside",
  check: (bare: BareStorage) => Promise<T>,
): Promise<T> {
  const folder = settings.kind === "embedded" ? new DataFolder(settings.folder) : null;
  let lock: Deno.FsFile | undefined;
  let kv: Deno.Kv | undefined;
  const close = (): void => {
    kv?.close();
    lock?.close();
  };
  try {
    if (company === "alone") {
      await folder?.create();
      lock = await folder?.lock();
    } else if (folder && !await orMissing(Deno.stat(folder.database))) throw noStore(settings);
    kv = await openKv(settings.kind === "remote" ? settings.url : folder?.database);
    const secretKey = settings.secretKey ?? await folder!.readKey();
    return await check({
      store: new Store(kv, clock, folder === null),
      sealer: secretKey && new Sealer(secretKey),
      folder,
      close,
    });
  } catch (error) {
    close();
    if (error instanceof OperatorError) throw error;
    const [reason] = String(errorFields(error).error).split("\n");
    throw new OperatorError(`Cannot open the store (${reason}). Check ${settingOf(settings)}.`);
  }
}

function settingOf({ kind }: StorageSettings): string {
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
