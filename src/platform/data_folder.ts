import { Buffer } from "node:buffer";
import { randomBytes } from "node:crypto";
import { dirname, join } from "node:path";
import { toBytes } from "./bytes.ts";
import { SECOND, systemClock, within } from "./clock.ts";
import { OperatorError } from "./errors.ts";

export const SECRET_KEY_FORM =
  "32 bytes in base64, such as the output of `openssl rand -base64 32`";

export function parseSecretKey(text: string): Uint8Array | null {
  const trimmed = text.trim();
  return /^[\w+/-]{43}=?$/.test(trimmed) ? Buffer.from(trimmed, "base64") : null;
}

/** The folder that holds an embedded store, its private files and its key file. */
export class DataFolder {
  readonly database: string;
  readonly files: string;
  readonly keyFile: string;

  constructor(readonly path: string) {
    this.database = join(path, "postern.db");
    this.files = join(path, "files");
    this.keyFile = join(path, "secret.key");
  }

  async create(): Promise<void> {
    try {
      await Deno.mkdir(this.path, { recursive: true, mode: 0o700 });
      if (Deno.build.os !== "windows") await Deno.chmod(this.path, 0o700);
    } catch (error) {
      throw new OperatorError(
        `POSTERN_DATA takes a folder that this user owns or can create: ${
          (error as Error).message
        }`,
      );
    }
  }

  /**
   * Makes this process the folder's only server until the file is closed or the process ends.
   * Deno KV does not tell one process of another's writes, so two would miss each other's work.
   */
  async lock(): Promise<Deno.FsFile> {
    const file = await Deno.open(join(this.path, "lock"), { create: true, write: true });
    const locking = file.lock(true);
    // A server that was just killed can take a moment to let go.
    if (await within(systemClock, SECOND, locking.then(() => true), () => false)) return file;
    locking.finally(() => file.close());
    throw new OperatorError(
      `Another Postern is using ${this.path}. Stop it, or set POSTERN_DATA to another folder.`,
    );
  }

  async readKey(): Promise<Uint8Array | null> {
    const text = await orMissing(Deno.readTextFile(this.keyFile));
    if (text === null) return null;
    const key = parseSecretKey(text);
    if (key === null) throw new OperatorError(`${this.keyFile} must hold ${SECRET_KEY_FORM}.`);
    return key;
  }

  async createKey(): Promise<Uint8Array> {
    const key = randomBytes(32);
    const unfinished = `${this.keyFile}.new`;
    await writeSynced(unfinished, toBytes(`${key.toString("base64")}\n`));
    await Deno.rename(unfinished, this.keyFile);
    await syncFolder(dirname(this.keyFile));
    return key;
  }
}

/** Null in place of the error for a file that does not exist. */
export function orMissing<T>(access: Promise<T>): Promise<T | null> {
  return access.catch((error) =>
    error instanceof Deno.errors.NotFound ? null : Promise.reject(error)
  );
}

/** Writes a private file whose contents survive a power cut. */
export async function writeSynced(path: string, bytes: Uint8Array): Promise<void> {
  using file = await Deno.open(path, { create: true, write: true, truncate: true, mode: 0o600 });
  for (let done = 0; done < bytes.length;) done += await file.write(bytes.subarray(done));
  await file.sync();
}

/** Makes the names in a folder survive a power cut. Windows has no such call. */
export async function syncFolder(path: string): Promise<void> {
  if (Deno.build.os === "windows") return;
  using folder = await Deno.open(path);
  await folder.sync();
}
