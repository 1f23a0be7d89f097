import { domainToASCII, domainToUnicode } from "node:url";
import { z } from "zod";

const LOCAL_PART = /^[\w!#$%&'*+/=?^`{|}~-]+(\.[\w!#$%&'*+/=?^`{|}~-]+)*$/;
const DOMAIN = /^([a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?\.)+[a-z][a-z0-9-]{0,61}[a-z0-9]$/;

/** One address in lower case, with its domain as people write it; null if `text` is not one. */
export function normalEmail(text: string): string | null {
  const [local = "", domain = "", ...rest] = text.trim().toLowerCase().split("@");
  if (rest.length > 0 || local.length > 64 || /[\s/\\?#%:]/.test(domain)) return null;
  const ascii = domain.length > 253 ? "" : domainToASCII(domain);
  const valid = LOCAL_PART.test(local) && DOMAIN.test(ascii) && local.length + ascii.length < 254;
  return valid ? `${local}@${domainToUnicode(ascii)}` : null;
}

/** The form that every mail server takes. */
export function wireAddress(address: string): string {
  const at = address.lastIndexOf("@");
  return `${address.slice(0, at)}@${domainToASCII(address.slice(at + 1))}`;
}

export const emailAddress = z.string()
  .refine((text) => normalEmail(text) !== null, "Give one email address, such as team@example.com")
  .transform((text) => normalEmail(text)!);
