import { z } from "zod";
import { Cache } from "../platform/cache.ts";
import { DAY, isoTime, isoTimeOrNull } from "../platform/clock.ts";
import { invalidField, notFound } from "../platform/errors.ts";
import { type Page, type PageQuery, readPage } from "../platform/http/paging.ts";
import { instant, shortText, timestamp } from "../platform/http/validation.ts";
import { randomToken } from "../platform/ids.ts";
import type { Platform } from "../platform/platform.ts";
import { sha256 } from "../platform/sealing.ts";
import { Signal } from "../platform/signal.ts";
import { DueIndex } from "../platform/store/due_index.ts";
import { type Key, Transaction } from "../platform/store/transaction.ts";
import { type Actor, requireScope } from "./actor.ts";
import {
  assertScopesFitRole,
  beyondYourAccess,
  type Grant,
  grantsNoMore,
  label,
  limitList,
  ROLES,
  SCOPES,
} from "./grants.ts";

export interface ApiKey {
  id: string;
  orgId: number;
  name: string;
  hash: string;
  grant: Grant;
  createdAt: number;
  expiresAt: number | null;
}

export const apiKeyInput = z.strictObject({
  name: shortText(100),
  role: z.enum(ROLES),
  scopes: z.array(z.enum(SCOPES)).max(20),
  data_profile: label.nullish(),
  collections: limitList.nullish(),
  sites: limitList.nullish(),
  expires_at: instant.nullish(),
});

export const apiKeyView = z.object({
  id: z.string(),
  org_id: z.int(),
  name: z.string(),
  role: z.enum(ROLES),
  scopes: z.array(z.enum(SCOPES)),
  data_profile: z.string().nullable(),
  collections: z.array(z.string()).nullable(),
  sites: z.array(z.string()).nullable(),
  created_at: timestamp,
  expires_at: timestamp.nullable(),
});
export type ApiKeyView = z.output<typeof apiKeyView>;

export const newApiKeyView = apiKeyView.extend({ key: z.string().describe("Shown only here.") });
export type NewApiKeyView = z.output<typeof newApiKeyView>;

const NOTICE_PERIOD = 7 * DAY;

/** Keys whose coming expiry has yet to be announced, by when the notice is due. */
export const expiryNotices = new DueIndex<[orgId: number, keyId: string]>("key_notice");

function recordKey(orgId: number, id: string): Key {
  return ["api_key", orgId, id];
}

function hashKey(hash: string): Key {
  return ["api_key_by_hash", hash];
}

export function generateKey(): string {
  return `pstn_${randomToken()}`;
}

export class ApiKeys {
  readonly noticeScheduled = new Signal();
  readonly #bySecret: Cache<string, ApiKey | null>;

  constructor(private readonly platform: Pick<Platform, "store" | "clock" | "newId">) {
    this.#bySecret = new Cache(
      platform.clock,
      (secret) => platform.store.value<ApiKey>(hashKey(sha256(secret))),
    );
  }

  /** Null for a key that is unknown, revoked or expired. */
  async recognise(secret: string): Promise<ApiKey | null> {
    const key = await this.#bySecret.get(secret);
    return key && (key.expiresAt ?? Infinity) > this.platform.clock.now() ? key : null;
  }

  find(orgId: number, id: string): Promise<ApiKey | null> {
    return this.platform.store.value<ApiKey>(recordKey(orgId, id));
  }

  /** Writes a key with no check of who asks. Only the hash of `secret` is kept. */
  add(
    transaction: Transaction,
    secret: string,
    details: Pick<ApiKey, "orgId" | "name" | "grant" | "expiresAt">,
  ): ApiKey {
    const { clock, newId } = this.platform;
    const key = { ...details, id: newId("key"), hash: sha256(secret), createdAt: clock.now() };
    transaction.set(recordKey(key.orgId, key.id), key).set(hashKey(key.hash), key);
    expiryNotices.move(transaction, null, noticeTime(key), [key.orgId, key.id]);
    return key;
  }

  async create(actor: Actor, input: z.output<typeof apiKeyInput>): Promise<NewApiKeyView> {
    requireScope(actor, "org:manage");
    const grant: Grant = {
      role: input.role,
      scopes: [...new Set(input.scopes)],
      dataProfile: input.data_profile ?? null,
      collections: input.collections ?? null,
      sites: input.sites ?? null,
    };
    assertScopesFitRole(grant);
    if (!grantsNoMore(grant, actor)) throw beyondYourAccess("key");
    const expiresAt = input.expires_at ?? null;
    if (expiresAt !== null && expiresAt <= this.platform.clock.now()) {
      throw invalidField("expires_at", "too_small", "Give a time in the future.");
    }
    const secret = generateKey();
    const transaction = new Transaction();
    const details = { orgId: actor.orgId, name: input.name, grant, expiresAt };
    const key = this.add(transaction, secret, details);
    await this.platform.store.commit(transaction);
    if (expiresAt !== null) this.noticeScheduled.emit();
    return { ...viewOf(key), key: secret };
  }

  /** Keys beyond the actor's own access are left out, so a page can be short. */
  async list(actor: Actor, query: PageQuery): Promise<Page<ApiKeyView>> {
    requireScope(actor, "org:manage");
    const page = await readPage<ApiKey>(this.platform.store, ["api_key", actor.orgId], query);
    return { ...page, data: page.data.filter((key) => grantsNoMore(key.grant, actor)).map(viewOf) };
  }

  async revoke(actor: Actor, id: string): Promise<void> {
    requireScope(actor, "org:manage");
    await this.platform.store.transact(async (transaction) => {
      const key = await transaction.read<ApiKey>(recordKey(actor.orgId, id));
      if (key === null) throw notFound("key");
      if (!grantsNoMore(key.grant, actor)) throw beyondYourAccess("key");
      transaction.delete(recordKey(key.orgId, id)).delete(hashKey(key.hash));
      expiryNotices.move(transaction, noticeTime(key), null, [key.orgId, id]);
    }).finally(() => this.#bySecret.clear());
  }
}

function noticeTime({ expiresAt }: ApiKey): number | null {
  return expiresAt === null ? null : expiresAt - NOTICE_PERIOD;
}

function viewOf({ id, orgId, name, grant, createdAt, expiresAt }: ApiKey): ApiKeyView {
  return {
    id,
    org_id: orgId,
    name,
    role: grant.role,
    scopes: grant.scopes,
    data_profile: grant.dataProfile,
    collections: grant.collections,
    sites: grant.sites,
    created_at: isoTime(createdAt),
    expires_at: isoTimeOrNull(expiresAt),
  };
}
