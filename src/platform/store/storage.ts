import type { Clock } from "../clock.ts";
import { DataFolder } from "../data_folder.ts";
import { OperatorError } from "../errors.ts";
import { errorFields } from "../log.ts";
import { Sealer } from "../sealing.ts";
import { readInstallation, upgrade } from "./format.ts";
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

export interface StorageParts {
  clock: Clock;
  openKv(path?: string): Promise<Deno.Kv>;
}

/** Opens the store in the current format, or refuses and leaves it as it was. */
export async function openStorage(
  settings: StorageSettings,
  parts: StorageParts,
): Promise<Storage> {
  const folder = settings.kind === "embedded" ? new DataFolder(settings.folder) : null;
  await folder?.create();
  let lock: Deno.FsFile | undefined;
  let kv: Deno.Kv | undefined;
  const close = (): void => {
    kv?.close();
    lock?.close();
  };
  try {
    lock = await folder?.lock();
    kv = await parts.openKv(settings.kind === "remote" ? settings.url : folder?.database);
    const store = new Store(kv, parts.clock, folder === null);
    const sealer = new Sealer(settings.secretKey ?? await keyFromFolder(folder!, store));
    await upgrade(store, sealer);
    return { store, sealer, folder, close };
  } catch (error) {
    close();
    throw error instanceof OperatorError ? error : cannotOpen(settings, error);
  }
}

function cannotOpen({ kind }: StorageSettings, error: unknown): OperatorError {
  const [reason] = String(errorFields(error).error).split("\n");
  const setting = kind === "embedded" ? "POSTERN_DATA" : "POSTERN_KV_URL and DENO_KV_ACCESS_TOKEN";
  return new OperatorError(`Cannot open the store (${reason}). Check ${setting}.`);
}

async function keyFromFolder(folder: DataFolder, store: Store): Promise<Uint8Array> {
  const key = await folder.readKey();
  if (key !== null) return key;
  if (await readInstallation(store) === null) return await folder.createKey();
  throw new OperatorError(
    `The store in ${folder.path} is sealed and its key is missing. ` +
      "Set POSTERN_SECRET_KEY, or put secret.key back in that folder.",
  );
}
