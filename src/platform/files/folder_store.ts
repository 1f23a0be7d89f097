import { dirname, join } from "node:path";
import { orMissing, syncFolder, writeSynced } from "../data_folder.ts";
import type { FileStore } from "./file_store.ts";

export function folderStore(folder: string): FileStore {
  return {
    async put(name: string, bytes: Uint8Array): Promise<void> {
      await Deno.mkdir(folder, { recursive: true, mode: 0o700 });
      await writeSynced(join(folder, name), bytes);
      await Promise.all([syncFolder(folder), syncFolder(dirname(folder))]);
    },
    get: (name) => orMissing(Deno.readFile(join(folder, name))),
    async delete(name: string): Promise<void> {
      await orMissing(Deno.remove(join(folder, name)));
      // The record of this file goes next, so a power cut must not bring the file back.
      await orMissing(syncFolder(folder));
    },
  };
}
