import { fileTypeFromBuffer } from "file-type";
import { type Format, formatNamed } from "./formats.ts";

/** The supported format that these bytes are in, if any. The name only tells TXT from CSV. */
export async function detectFormat(bytes: Uint8Array, name: string): Promise<Format | null> {
  const found = await fileTypeFromBuffer(bytes).catch(() => undefined);
  if (found) return formatNamed(found.mime) ?? null;
  return bytes.includes(0) ? null : /\.csv$/i.test(name) ? "CSV" : "TXT";
}
