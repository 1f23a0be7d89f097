import { readConfig } from "../../config.ts";
import { backUp, type Tally } from "../../operations/backup/backup.ts";
import { restore } from "../../operations/backup/restore.ts";
import { SECOND, systemClock } from "../../platform/clock.ts";
import { OperatorError } from "../../platform/errors.ts";
import { openFiles } from "../../platform/files/open_files.ts";
import { openBareStorage, visitStorage } from "../../platform/store/storage.ts";
import type { Command } from "../command.ts";
import { standardLogger } from "../output.ts";

const clock = systemClock;
const storageParts = { clock, openKv: Deno.openKv };

function inWords({ records, files }: Tally): string {
  return `${records.toLocaleString("en")} records and ${files.toLocaleString("en")} files`;
}

/** Reports on standard error, at most once a second. */
function progress(): (line: () => string) => void {
  let last = clock.now();
  return (line) => {
    if (clock.now() - last < SECOND) return;
    last = clock.now();
    console.error(line());
  };
}

export const backupCommand: Command = {
  name: "backup",
  operands: ["FILE"],
  summary: "Write the store and its attachments to FILE. The embedded store may be serving.",
  async run({ operands: [path = ""] }): Promise<void> {
    const config = readConfig(Deno.env.toObject());
    const storage = await visitStorage(config.storage, storageParts);
    const files = openFiles(config.bucket, storage.folder, clock);
    const report = progress();
    const onProgress = (tally: Tally): void => report(() => `  ${inWords(tally)} so far`);
    console.error("Backing up…");
    const result = await backUp({ storage, files, clock, log: standardLogger(), onProgress }, path)
      .finally(storage.close);
    const key = config.storage.secretKey ? "POSTERN_SECRET_KEY" : storage.folder!.keyFile;
    console.log("%s", `Wrote ${inWords(result)} to ${path}.`);
    console.log(
      "%s",
      `Keep the secret key (${key}) too, apart from the backup. Without it the backup cannot be used.`,
    );
    if (result.lostFiles.length === 0) return;
    throw new OperatorError(
      `The backup lacks attachments that the file store has lost: ${result.lostFiles.join(", ")}`,
    );
  },
};

export const restoreCommand: Command = {
  name: "restore",
  operands: ["FILE"],
  summary: "Fill an empty data folder or an empty remote store from FILE.",
  async run({ operands: [path = ""] }): Promise<void> {
    const config = readConfig(Deno.env.toObject());
    await Deno.stat(path);
    const { store, sealer, folder, close } = await openBareStorage(config.storage, storageParts);
    const report = progress();
    const onProgress = (done: Tally, total: Tally): void =>
      report(() => `  ${inWords(done)}, of ${inWords(total)}`);
    console.error("Checking the backup, then restoring it…");
    const result = await restore({
      store,
      sealer,
      files: openFiles(config.bucket, folder, clock),
      onProgress,
    }, path).finally(close);
    console.log(`Restored ${inWords(result)}, as they were at ${result.takenAt}.`);
    console.log(
      "Values that were erased since then are back: repeat those erasures. Revoke again any keys and accounts too.",
    );
    if (sealer === null) {
      console.log(
        "%s",
        `Before you start, set POSTERN_SECRET_KEY or put the original key in ${folder!.keyFile}.`,
      );
    }
  },
};
