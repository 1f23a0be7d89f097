import type { Platform } from "../../platform/platform.ts";
import { deleteChunks, readChunks, writeRows } from "../../platform/store/chunks.ts";
import type { Key, Transaction } from "../../platform/store/transaction.ts";
import type { Field } from "../definitions/page.ts";
import type { MailText, Target } from "../settings/settings.ts";
import { type Kept, type Receipt, receiptKey } from "./receipt.ts";

export interface Attachment {
  id: string;
  name: string;
  type: string;
  size: number;
}

/** A field as it was published, with what the visitor gave. */
export interface Answer extends Pick<Field, "name" | "label" | "type"> {
  value: string | boolean | Attachment[];
}

/** A destination as it was on intake. An acknowledgement's text is already that of its locale. */
export type Snapshot = Target | { channel: "email"; address: string } & Required<MailText>;

/** Everything private about a submission. */
export interface Content {
  /** In the form's order. */
  answers: Answer[];
  consent: boolean;
  fromName: string | null;
  /** By delivery id. */
  snapshots: Record<string, Snapshot>;
}

type Parts = Pick<Platform, "store" | "sealer">;
type Owner = Pick<Receipt, "site" | "id">;

/** Each revision has chunks of its own, so a reader never joins those of two. */
function contentKey({ site, id }: Owner, revision: number): Key {
  return ["submission", site, id, revision];
}

export function writeContent(
  { sealer }: Parts,
  transaction: Transaction,
  owner: Owner,
  content: Content,
  replaced?: Kept,
): Kept {
  if (replaced) deleteContent(transaction, owner, replaced);
  const revision = replaced ? replaced.revision + 1 : 0;
  const targets = Object.entries(content.snapshots).map((
    [id, snapshot],
  ) => [id, shownTarget(snapshot)]);
  return {
    content: writeRows(
      transaction,
      contentKey(owner, revision),
      sealer.sealJson(content, owner.id),
    ),
    revision,
    targets: sealer.sealJson(Object.fromEntries(targets), `${owner.id} targets`),
    fileIds: filesOf(content).map(({ id }) => id),
  };
}

/** Null when it was erased after the receipt was read. */
export async function readContent(parts: Parts, owner: Owner, kept: Kept): Promise<Content | null> {
  const { store, sealer } = parts;
  const sealed = await readChunks(store, contentKey(owner, kept.revision), kept.content);
  if (sealed) return sealer.openJson<Content>(sealed, owner.id);
  const latest = (await store.value<Receipt>(receiptKey(owner.site, owner.id)))?.kept;
  return latest && latest.revision > kept.revision ? readContent(parts, owner, latest) : null;
}

export function readTargets({ sealer }: Parts, owner: Owner, kept: Kept): Record<string, string> {
  return sealer.openJson(kept.targets, `${owner.id} targets`);
}

export function deleteContent(transaction: Transaction, owner: Owner, kept: Kept): void {
  deleteChunks(transaction, contentKey(owner, kept.revision), kept.content);
}

/** A URL's query may hold a token. */
function shownTarget(snapshot: Snapshot): string {
  if (snapshot.channel === "email") return snapshot.address;
  const { origin, pathname } = new URL(snapshot.url);
  return origin + pathname;
}

export function filesOf({ answers }: Pick<Content, "answers">): Attachment[] {
  return answers.flatMap(({ value }) => Array.isArray(value) ? value : []);
}

export interface PublicContent {
  values: Record<string, string | boolean>;
  labels: Record<string, string>;
  consent: boolean;
  attachments: Record<string, Attachment[]>;
}

/** The content as the API and the webhook give it. */
export function publicContent({ answers, consent }: Content): PublicContent {
  const values = answers.flatMap(({ name, value }) => Array.isArray(value) ? [] : [[name, value]]);
  const files = answers.filter(({ value }) => Array.isArray(value) && value.length > 0);
  return {
    values: Object.fromEntries(values),
    labels: Object.fromEntries(answers.map(({ name, label }) => [name, label])),
    consent,
    attachments: Object.fromEntries(files.map(({ name, value }) => [name, value as Attachment[]])),
  };
}
