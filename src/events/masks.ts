import { z } from "zod";

export const mask = z.string().trim().max(100).regex(
  /^(\*|[a-z][a-z0-9_]*\.(\*|[a-z][a-z0-9_]*))$/,
  "Use a type such as card.updated, an object such as card.*, or *",
);

export function matchesMask(type: string, mask: string): boolean {
  return mask.endsWith("*") ? type.startsWith(mask.slice(0, -1)) : type === mask;
}

export function matchesAny(type: string, masks: readonly string[]): boolean {
  return masks.some((mask) => matchesMask(type, mask));
}
