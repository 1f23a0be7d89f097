import { Busboy } from "@fastify/busboy";
import type { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { Buffer } from "node:buffer";
import { concatBytes, MIB } from "../../platform/bytes.ts";
import { ApiError, tooLarge } from "../../platform/errors.ts";
import { decodeBody, unreadable } from "../../platform/http/body.ts";
import { MAX_FILE_BYTES, MAX_TOTAL_BYTES } from "../attachments/formats.ts";
import type { Share } from "./memory_budget.ts";
import type { Post } from "./post.ts";

/** Past the limit on text, with room to give the visitor their form back. */
const MAX_TEXT_READ = MIB;
const MAX_NAME_LENGTH = 255;

export function busy(): ApiError {
  const message = "The service is taking in many uploads. Send this again in a few seconds.";
  return new ApiError(503, "forms.busy", message, { retryAfterSeconds: 5 });
}

/**
 * Reads a multipart body into `post`. A file past a limit is counted and dropped, so that the
 * visitor gets an error beside the field and keeps what they typed.
 */
export async function readMultipart(
  contentType: string,
  body: AsyncIterable<Uint8Array>,
  post: Post,
  share: Share,
): Promise<void> {
  let fileBytes = 0;
  let textBytes = 0;
  let failure: unknown;
  let crowdedOut = false;

  function readPart(
    field: string | undefined,
    stream: Readable,
    fileName: string | undefined,
  ): void {
    const isFile = fileName !== undefined;
    let chunks: Uint8Array[] | null = [];
    let size = 0;
    stream.on("error", (error) => failure ??= error);
    stream.on("data", (chunk: Uint8Array) => {
      size += chunk.length;
      if (!isFile && (textBytes += chunk.length) > MAX_TEXT_READ) {
        failure ??= tooLarge("A form's text is limited to 256 KiB in all. Send less.");
      }
      if (failure) chunks = null;
      if (isFile && chunks) {
        // Counted as they come: a file's end may be announced after the next file's bytes.
        fileBytes += chunk.length;
        const fits = size <= MAX_FILE_BYTES && fileBytes <= MAX_TOTAL_BYTES;
        crowdedOut ||= fits && !share.grow(chunk.length);
        if (!fits || crowdedOut) [chunks, fileBytes] = [null, fileBytes - size];
      }
      chunks?.push(chunk);
    });
    stream.on("end", () => {
      const name = unescapeName(field ?? "");
      const bytes = chunks && concatBytes(chunks);
      chunks = null;
      try {
        if (!isFile) post.addText(name, decodeBody(bytes ?? new Uint8Array()));
        // A file input that was left blank sends a part with no name and no bytes.
        else if (fileName !== "" || size > 0) {
          post.addFile(name, { name: cleanName(fileName), size, bytes });
        }
      } catch (error) {
        failure ??= error;
      }
    });
  }

  try {
    // Every part comes as bytes, so that text which is not UTF-8 is refused rather than mangled.
    const parser = new Busboy({
      headers: { "content-type": contentType },
      isPartAFile: () => true,
    });
    parser.on("file", readPart);
    await pipeline(body, asBuffers, parser);
  } catch (error) {
    failure = error;
  }
  if (failure instanceof ApiError) throw failure;
  if (failure) throw unreadable("The multipart body is cut off or malformed. Send it again.");
  if (crowdedOut) throw busy();
}

async function* asBuffers(chunks: AsyncIterable<Uint8Array>): AsyncIterable<Buffer> {
  for await (const { buffer, byteOffset, length } of chunks) {
    yield Buffer.from(buffer, byteOffset, length);
  }
}

/** Browsers escape these three characters in a name, and no others. */
function unescapeName(name: string): string {
  return name.replace(/%(22|0D|0A)/g, decodeURIComponent);
}

/** .NET sends a name that is not ASCII as mail would. */
function decodeWord(name: string): string {
  const encoded = /^=\?utf-8\?B\?([\w+/=]+)\?=$/i.exec(name)?.[1];
  return encoded ? Buffer.from(encoded, "base64").toString().replace(/^.*[\\/]/s, "") : name;
}

/** Without characters that could break a line, or turn `fdp.exe` around into `exe.pdf`. */
function cleanName(fileName: string): string {
  const name = decodeWord(unescapeName(fileName)).replace(
    /[\p{Cc}\p{Zl}\p{Zp}\u202a-\u202e\u2066-\u2069]/gu,
    "",
  ).trim();
  return [...name].slice(-MAX_NAME_LENGTH).join("") || "attachment";
}
