import { z } from "zod";
import { type Actor, requireScope, requireSuperadmin } from "../../access/actor.ts";
import { higherRole } from "../../access/grants.ts";
import { KIB, toBytes, toText } from "../../platform/bytes.ts";
import { Cache } from "../../platform/cache.ts";
import { ApiError, invalidField } from "../../platform/errors.ts";
import { validate } from "../../platform/http/validation.ts";
import type { Platform } from "../../platform/platform.ts";
import type { Key } from "../../platform/store/transaction.ts";
import { BUILT_IN_TYPES } from "./built_in.ts";
import { dataSchema } from "./data_schema.ts";
import { type EventType, type EventTypes, TYPE_ROLES, typeName } from "./event_type.ts";
import { revise, typeConflict, type TypeInput } from "./revision.ts";

const MAX_TYPES = 500;
const MAX_TYPE_BYTES = 60 * KIB;
/** Shared types are filed under an id that no organisation has. */
const SHARED = 0;

export const eventTypeView = z.object({
  type: z.string(),
  description: z.string(),
  role: z.enum(TYPE_ROLES),
  schema: dataSchema,
  example: z.record(z.string(), z.unknown()),
  origin: z.enum(["built_in", "shared", "own"]),
});

function typeKey(owner: number, type: string): Key {
  return ["event_type", owner, type];
}

/** An example made from the schema can be far larger than the request. */
function encode(type: EventType): Uint8Array {
  const bytes = toBytes(JSON.stringify(type));
  if (bytes.length <= MAX_TYPE_BYTES) return bytes;
  const message = "With its example this type is over 60 KiB. Give a shorter example.";
  throw invalidField("example", "too_big", message);
}

function decode(stored: Uint8Array): EventType {
  return JSON.parse(toText(stored));
}

/** The event types of each organisation: built in, shared by a superadmin, and its own. */
export class Catalog {
  readonly #byOwner: Cache<number, EventType[]>;
  readonly #byOrg: Cache<number, EventTypes>;

  constructor(private readonly platform: Pick<Platform, "store" | "clock">) {
    this.#byOwner = new Cache(platform.clock, async (owner) => {
      const entries = await Array.fromAsync(platform.store.scan<Uint8Array>(["event_type", owner]));
      return entries.map(({ value }) => decode(value));
    });
    this.#byOrg = new Cache(platform.clock, (orgId) => this.#merge(orgId));
  }

  of(orgId: number): Promise<EventTypes> {
    return this.#byOrg.get(orgId);
  }

  /** Like `of`, but sure to include what another node added a moment ago. */
  latest(orgId: number): Promise<EventTypes> {
    if (this.platform.store.remote) this.#forget();
    return this.of(orgId);
  }

  /** The type called `name`, or a 422 on `field` that says how to add it. */
  async require(orgId: number, name: string, field: string): Promise<EventType> {
    const type = (await this.of(orgId)).get(name) ?? (await this.latest(orgId)).get(name);
    if (type) return type;
    throw invalidField(
      field,
      "unknown_type",
      `${name} is not in the catalogue. Check GET /v1/webhooks/catalog for the spelling, ` +
        `or add it with PUT /v1/webhooks/catalog/${name}.`,
    );
  }

  /** In order of name. */
  async list(actor: Actor): Promise<EventType[]> {
    requireScope(actor, "webhooks:manage");
    const types = await this.latest(actor.orgId);
    return [...types.values()].sort((a, b) => a.type < b.type ? -1 : 1);
  }

  async save(actor: Actor, name: string, input: TypeInput): Promise<EventType> {
    requireScope(actor, "webhooks:manage");
    validate(z.object({ type: typeName }), { type: name });
    if (input.shared) requireSuperadmin(actor, "share a type");
    if (BUILT_IN_TYPES.has(name)) {
      throw typeConflict(`${name} is built in and cannot be changed. Choose another name.`);
    }
    return await this.platform.store.transact(async (transaction) => {
      const own = await transaction.read<Uint8Array>(typeKey(actor.orgId, name));
      const common = await transaction.read<Uint8Array>(typeKey(SHARED, name));
      const shared = input.shared || (common !== null && own === null);
      if (shared) requireSuperadmin(actor, `change the shared type ${name}`);
      if (shared && input.shared === false) {
        throw typeConflict(`${name} is shared, and other organisations may rely on it.`);
      }
      const replaced = [shared ? common : null, own].filter((row) => row !== null).map(decode);
      const type: EventType = {
        ...revise(name, input, replaced),
        origin: shared ? "shared" : "own",
      };
      const owner = shared ? SHARED : actor.orgId;
      if (replaced.length === 0 && (await this.#byOwner.get(owner)).length >= MAX_TYPES) {
        const message =
          `There are already ${MAX_TYPES} types. Use fields in data to tell events apart.`;
        throw new ApiError(409, "catalog.limit_reached", message);
      }
      transaction.set(typeKey(owner, name), encode(type));
      if (shared && own !== null) transaction.delete(typeKey(actor.orgId, name));
      return type;
    }).finally(() => this.#forget());
  }

  #forget(): void {
    this.#byOwner.clear();
    this.#byOrg.clear();
  }

  async #merge(orgId: number): Promise<EventTypes> {
    const defined = await Promise.all([this.#byOwner.get(SHARED), this.#byOwner.get(orgId)]);
    const types = new Map(BUILT_IN_TYPES);
    // An organisation that defined a name before it was shared keeps its schema.
    for (const type of defined.flat()) {
      const role = higherRole(type.role, types.get(type.type)?.role ?? type.role);
      types.set(type.type, { ...type, role });
    }
    return types;
  }
}
