import { z } from "zod";
import { DAY } from "../../platform/clock.ts";
import { ApiError, invalidField, notFound } from "../../platform/errors.ts";
import { randomToken } from "../../platform/ids.ts";
import { emailAddress } from "../../platform/mail/address.ts";
import type { Platform } from "../../platform/platform.ts";
import { sha256 } from "../../platform/sealing.ts";
import type { ReadingTransaction } from "../../platform/store/store.ts";
import { type Key, TEMPORARY, Transaction } from "../../platform/store/transaction.ts";
import { type Actor, hasScope, requireScope } from "../actor.ts";
import { grantsNoMore } from "../grants.ts";
import { FIRST_ORG } from "../orgs.ts";
import {
  type Account,
  accountAccess,
  accountKey,
  type AccountRef,
  assertMayGrant,
  emailKey,
  findByEmail,
  grantOf,
} from "./account.ts";
import type { Member } from "./accounts.ts";
import { hashPassword, newPassword } from "./password.ts";

const LIFETIME = 7 * DAY;
const SETUP_DONE_KEY = ["first_account_made"];

export const invitationInput = accountAccess.extend({ email: emailAddress });
export const acceptance = z.strictObject({ email: emailAddress, password: newPassword });

/** A one-time link that ends in choosing a password. Its id is the hash of its token. */
export type Invitation =
  & Pick<Account, "id" | "orgId" | "access">
  & { expiresAt: number }
  & (
    | { purpose: "setup"; email: null }
    | { purpose: "join"; email: string; from: AccountRef }
    | { purpose: "reset"; email: string; accountId: string; generation: number }
  );

type Details = Invitation extends infer Each
  ? Each extends unknown ? Omit<Each, "id" | "expiresAt"> : never
  : never;

const prefix = (
  orgId: number,
): readonly [typeof TEMPORARY, ...Key] => [TEMPORARY, "invitation", orgId];

/** A token starts with its organisation, under which it is filed. */
function keyOf(token: string): Key {
  return [...prefix(parseInt(token, 10) || 0), sha256(token)];
}

function linkUnusable(): ApiError {
  return new ApiError(
    404,
    "not_found",
    "This link has been used, replaced or withdrawn, or it has expired. Ask for a new one.",
  );
}

export class Invitations {
  constructor(private readonly platform: Pick<Platform, "store" | "clock" | "newId">) {}

  /** The token that creates the superadmin's account; null once that has been done. */
  async forSetup(): Promise<string | null> {
    const { store } = this.platform;
    if (await store.value(SETUP_DONE_KEY)) return null;
    const transaction = new Transaction();
    // Each of several nodes prints a link, and none may undo another's.
    if (!store.remote) {
      for await (const { key, value } of store.scan<Invitation>(prefix(FIRST_ORG))) {
        if (value.purpose === "setup") transaction.delete(key);
      }
    }
    const access = { role: "superadmin", scopes: null, sites: null } as const;
    return this.#issue({ purpose: "setup", orgId: FIRST_ORG, email: null, access }, transaction);
  }

  /** For an operator with access to the store. Using it also reactivates the account. */
  async forReset(email: string): Promise<string | null> {
    const account = await findByEmail(this.platform.store, email);
    if (account === null) return null;
    const { id: accountId, orgId, access, generation } = account;
    return this.#issue({ purpose: "reset", orgId, access, email, accountId, generation });
  }

  invite(actor: Member, { email, ...access }: z.output<typeof invitationInput>): Promise<string> {
    requireScope(actor, "org:manage");
    assertMayGrant(actor, access);
    const from: AccountRef = [actor.account.orgId, actor.account.id];
    return this.#issue({ purpose: "join", orgId: actor.orgId, email, access, from });
  }

  async pending(actor: Actor): Promise<Invitation[]> {
    requireScope(actor, "org:manage");
    const { store, clock } = this.platform;
    const entries = await Array.fromAsync(store.scan<Invitation>(prefix(actor.orgId)));
    return entries.map(({ value }) => value).filter(({ purpose, expiresAt, access }) =>
      purpose === "join" && expiresAt > clock.now() && grantsNoMore(grantOf(access), actor)
    );
  }

  async withdraw(actor: Actor, id: string): Promise<void> {
    if (!(await this.pending(actor)).some((invitation) => invitation.id === id)) {
      throw notFound("invitation");
    }
    await this.platform.store.commit(new Transaction().delete([...prefix(actor.orgId), id]));
  }

  find(token: string): Promise<Invitation> {
    return this.#usable(this.platform.store.begin(), token);
  }

  async accept(token: string, input: z.output<typeof acceptance>): Promise<Account> {
    const { store, clock, newId } = this.platform;
    await this.find(token);
    const password = await hashPassword(input.password);
    return store.transact(async (transaction) => {
      const invitation = await this.#usable(transaction, token);
      const { orgId, access } = invitation;
      const email = invitation.email ?? input.email;
      let account: Account;
      if (invitation.purpose === "reset") {
        const before =
          (await transaction.read<Account>(accountKey([orgId, invitation.accountId])))!;
        account = { ...before, password, active: true, generation: before.generation + 1 };
      } else if (await transaction.read(emailKey(email))) {
        throw invalidField(
          "email",
          "taken",
          "This address has an account already. Sign in, or ask for a link for another address.",
        );
      } else {
        account = {
          id: newId("acc"),
          orgId,
          email,
          access,
          password,
          active: true,
          generation: 0,
          createdAt: clock.now(),
        };
      }
      const ref: AccountRef = [orgId, account.id];
      transaction.delete(keyOf(token)).set(accountKey(ref), account).set(emailKey(email), ref);
      if (invitation.purpose === "setup") transaction.set(SETUP_DONE_KEY, true);
      return account;
    });
  }

  async #usable(transaction: ReadingTransaction, token: string): Promise<Invitation> {
    const invitation = await transaction.read<Invitation>(keyOf(token));
    const live = invitation !== null && invitation.expiresAt > this.platform.clock.now();
    if (live && await stillMeant(transaction, invitation)) return invitation;
    throw linkUnusable();
  }

  async #issue(details: Details, transaction = new Transaction()): Promise<string> {
    const token = `${details.orgId}.${randomToken()}`;
    const invitation: Invitation = {
      ...details,
      id: sha256(token),
      expiresAt: this.platform.clock.now() + LIFETIME,
    };
    transaction.setTemporary([...prefix(details.orgId), invitation.id], invitation, LIFETIME);
    await this.platform.store.commit(transaction);
    return token;
  }
}

/** A link is worth no more than whoever made it could still grant. */
async function stillMeant(
  transaction: ReadingTransaction,
  invitation: Invitation,
): Promise<boolean> {
  if (invitation.purpose === "setup") return !await transaction.read(SETUP_DONE_KEY);
  if (invitation.purpose === "reset") {
    const account = await transaction.read<Account>(
      accountKey([invitation.orgId, invitation.accountId]),
    );
    return account?.generation === invitation.generation;
  }
  const inviter = await transaction.read<Account>(accountKey(invitation.from));
  if (!inviter?.active) return false;
  const grant = grantOf(inviter.access);
  return hasScope(grant, "org:manage") && grantsNoMore(grantOf(invitation.access), grant);
}
