import { OperatorError } from "../errors.ts";
import type { Sealer } from "../sealing.ts";
import type { Store } from "./store.ts";
import { Transaction } from "./transaction.ts";

/** Brings a store from one format to the next. It must be safe to run again after a crash. */
export type Migration = (store: Store, sealer: Sealer) => Promise<void>;

/** The first entry takes format 1 to format 2, and so on. */
const MIGRATIONS: readonly Migration[] = [];

export const FORMAT = MIGRATIONS.length + 1;

export interface Installation {
  format: number;
  /** Shows whether a secret key is the one that sealed this store. */
  keyCheck: string;
}

export const INSTALLATION_KEY = ["installation"];

/** Present from the first write of a restore to its last. */
export const RESTORING_KEY = ["restoring"];

function keyCheck(sealer: Sealer): string {
  return sealer.keyedHash("key check");
}

export function readInstallation(store: Store): Promise<Installation | null> {
  return store.value<Installation>(INSTALLATION_KEY);
}

/** Begins the commit that sets up an empty store. Of nodes that start together, one wins. */
export function install(sealer: Sealer): Transaction {
  return new Transaction()
    .check({ key: INSTALLATION_KEY, versionstamp: null })
    .check({ key: RESTORING_KEY, versionstamp: null })
    .set(INSTALLATION_KEY, { format: FORMAT, keyCheck: keyCheck(sealer) } satisfies Installation);
}

export function assertNotNewer(found: Installation, newest: number = FORMAT): void {
  if (found.format > newest) {
    throw new OperatorError(
      `The store is in format ${found.format}, and this release reads up to format ${newest}. ` +
        "Run a newer Postern.",
    );
  }
}

export function assertKeyFits(found: Installation, sealer: Sealer): void {
  if (found.keyCheck !== keyCheck(sealer)) {
    throw new OperatorError(
      "POSTERN_SECRET_KEY (or secret.key in the data folder) is not the key that this store " +
        "was sealed with. Put the original key back.",
    );
  }
}

/** Checks an existing store and migrates it to the current format. */
export async function upgrade(
  store: Store,
  sealer: Sealer,
  migrations: readonly Migration[] = MIGRATIONS,
): Promise<void> {
  while (true) {
    const entry = await store.get<Installation>(INSTALLATION_KEY);
    if (entry.value === null) return;
    assertNotNewer(entry.value, migrations.length + 1);
    assertKeyFits(entry.value, sealer);
    const { format } = entry.value;
    const migrate = migrations[format - 1];
    if (migrate === undefined) return;
    await migrate(store, sealer);
    const upgraded = { ...entry.value, format: format + 1 };
    await store.commit(new Transaction().check(entry).set(INSTALLATION_KEY, upgraded));
  }
}
