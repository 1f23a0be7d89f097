import { Buffer } from "node:buffer";
import { unescape } from "node:querystring";
import { z } from "zod";
import type { Org } from "../../access/org.ts";
import { invalidField } from "../../platform/errors.ts";
import { validate } from "../../platform/http/validation.ts";
import { parseUrl } from "../../platform/text.ts";
import { MAX_URL_LENGTH } from "../../webhooks/managing/change.ts";
import { webhookInput } from "../../webhooks/managing/schemas.ts";
import { openEndpoint, type Status, type Webhook } from "../../webhooks/webhook.ts";
import { assertRoomForWebhook } from "../../webhooks/managing/webhooks.ts";
import { AS_ENDPOINT, endpointIn, newWebhookOf } from "../endpoint_shape.ts";
import type { ListedRecord } from "./application_copy.ts";
import type { Copy } from "./copy.ts";
import { type ImportParts, OPERATOR } from "./parts.ts";

const HEADER = "header ";
const OVERLAP_HOURS = 24;
/** An endpoint may still choose a type that has been archived or deleted. */
const AS_IMPORTED = { ...AS_ENDPOINT, allowsUnlistedTypes: true };

const secretOut = z.object({ key: z.string() });
const headersOut = z.object({
  headers: z.record(z.string(), z.string()),
  sensitive: z.array(z.string()),
});
const transformationOut = z.object({ enabled: z.boolean().nullish(), code: z.string().nullish() });

/** Each header is a property of its own, so that one added here stands in the way of no other. */
interface Properties {
  url: string;
  uid: string | null;
  description: string;
  metadata: Record<string, string>;
  events: string[];
  channels: string[] | null;
  max_per_second: number | null;
  disabled: boolean;
  secret: string;
  [header: `header ${string}`]: string | null;
}

/** Where an endpoint goes. In a dry run its organisation may not exist yet. */
export interface Home {
  applicationId: string;
  org: Org | null;
  webhooks: Webhook[];
  /** How many more this run has brought. */
  added: number;
}

export interface EndpointCopy extends Copy<Properties> {
  /** What Svix applies and the webhook here does not: headers by name, and a transformation. */
  lacks: string[];
}

export async function endpointCopy(
  parts: ImportParts,
  home: Home,
  listed: ListedRecord,
): Promise<EndpointCopy> {
  const { source, webhooks, orgs, outbound } = parts;
  const path = `/app/${home.applicationId}/endpoint/${listed.id}`;
  const { key: secret } = await source.get(`${path}/secret`, secretOut);
  if (/^wh[sp]k_/.test(secret)) {
    throw invalidField("secret", "invalid_value", "Postern does not sign with ed25519 keys.");
  }
  const shown = await source.get(`${path}/headers`, headersOut);
  const transformation = await source.getIfOffered(`${path}/transformation`, transformationOut);
  const body = validate(endpointIn, { ...listed, secret, headers: null });
  const { url, login } = withoutLogin(body.url);
  const given = Object.entries({ ...login, ...shown.headers });
  const headers = given.filter(isSendable).map(([name, value]) => [name, value.trim()] as const);
  const lost = [
    ...shown.sensitive,
    ...given.filter((each) => !isSendable(each)).map(([name]) => name),
  ];

  const actor = { ...OPERATOR, orgId: home.org?.id ?? 0 };
  const input = newWebhookOf(actor, { ...body, url, headers: Object.fromEntries(headers) });
  const current = home.webhooks.find(({ importedId }) => importedId === listed.id);
  const here = current ? propertiesOf(parts, current) : null;
  const lacks = lost.filter((name) => !here?.[headerProperty(name)]);
  if (transformation?.enabled && transformation.code) lacks.push("its transformation");
  const statusFor = (disabled: boolean): Status =>
    disabled ? "disabled" : lacks.length > 0 ? "paused" : "active";
  const there: Properties = {
    url,
    uid: input.uid ?? null,
    description: input.description ?? "",
    metadata: input.metadata ?? {},
    events: [...new Set(input.events)].sort(),
    channels: input.channels?.toSorted() ?? null,
    max_per_second: input.max_per_second ?? null,
    disabled: body.disabled ?? false,
    secret: input.secret!,
    ...headerProperties(headers),
  };
  return {
    kind: "endpoint",
    id: listed.id,
    there,
    here,
    lacks,
    async check(): Promise<void> {
      const { privateNetworks } = home.org ?? orgs.defaults;
      await outbound.targets(privateNetworks).check(url, "url", { maxLength: MAX_URL_LENGTH });
      validate(webhookInput, input);
      if (there.uid !== null && home.webhooks.some(({ uid }) => uid === there.uid)) {
        throw invalidField("uid", "taken", "Another webhook of this organisation has this uid.");
      }
      assertRoomForWebhook(home.webhooks.length + home.added);
    },
    create: () =>
      webhooks.create(actor, validate(webhookInput, input), {
        ...AS_IMPORTED,
        importedId: listed.id,
        status: statusFor(there.disabled),
      }),
    async update({ secret, disabled, ...change }): Promise<void> {
      const { id } = current!;
      const [patch, settings] = [true, false].map((isHeader) =>
        Object.entries(change).filter(([name]) => name.startsWith(HEADER) === isHeader)
      );
      if (secret) await webhooks.rotateSecret(actor, id, OVERLAP_HOURS, secret);
      if (patch!.length > 0) {
        const named = patch!.map(([name, value]) => [name.slice(HEADER.length), value]);
        await webhooks.patchHeaders(actor, id, Object.fromEntries(named));
      }
      const status = disabled === undefined ? undefined : statusFor(disabled);
      const rest = { ...Object.fromEntries(settings!), status };
      await webhooks.update(actor, id, rest, null, AS_IMPORTED);
    },
  };
}

function propertiesOf({ sealer }: ImportParts, webhook: Webhook): Properties {
  const { url, secrets, headers } = openEndpoint(sealer, webhook);
  return {
    url,
    uid: webhook.uid,
    description: webhook.description,
    metadata: webhook.metadata,
    events: webhook.events.toSorted(),
    channels: webhook.channels?.toSorted() ?? null,
    max_per_second: webhook.maxPerSecond,
    disabled: webhook.status === "disabled",
    secret: secrets[0]!.text,
    ...headerProperties(headers),
  };
}

function headerProperty(name: string): `header ${string}` {
  return `${HEADER}${name.toLowerCase()}`;
}

function headerProperties(headers: (readonly [string, string])[]): Record<string, string> {
  return Object.fromEntries(headers.map(([name, value]) => [headerProperty(name), value]));
}

function isSendable([name, value]: [string, string]): boolean {
  return value.trim() !== "" && webhookInput.shape.headers.safeParse({ [name]: value }).success;
}

/** A user name and password in a URL reach the receiver as a header, which is how they are kept. */
function withoutLogin(text: string): { url: string; login?: Record<string, string> } {
  const url = parseUrl(text.trim());
  if (url === null) return { url: text };
  const pair = unescape(`${url.username}:${url.password}`);
  url.username = url.password = url.hash = "";
  if (pair === ":") return { url: url.href };
  return {
    url: url.href,
    login: { authorization: `Basic ${Buffer.from(pair).toString("base64")}` },
  };
}
