import { Buffer } from "node:buffer";
import { createReadStream, createWriteStream } from "node:fs";
import { createInterface } from "node:readline";
import { PassThrough } from "node:stream";
import { pipeline } from "node:stream/promises";
import { createGunzip, createGzip } from "node:zlib";
import { OperatorError } from "../../platform/errors.ts";
import type { Installation } from "../../platform/store/format.ts";
import type { Key } from "../../platform/store/transaction.ts";

const KIND = "postern backup";

/**
 * A backup is gzipped JSON, one of these to a line: the header, the files (still sealed), the
 * records, and the end. gzip's checksum shows damage, and the end shows that nothing is missing.
 */
export type Header = { kind: typeof KIND; takenAt: string; installation: Installation };
export type Item = { file: string; bytes: Uint8Array<ArrayBuffer> } | { key: Key; value: unknown };
type Line = Header | Item | { end: number };

function encode(line: Line): string {
  return `${
    JSON.stringify(line, function (this: Record<string, unknown>, name, value) {
      // A Buffer has been through its own `toJSON` by now.
      const raw = this[name];
      if (raw instanceof Uint8Array) return { $bytes: Buffer.from(raw).toString("base64") };
      return raw instanceof Deno.KvU64 ? { $counter: String(raw.value) } : value;
    })
  }\n`;
}

function decode(text: string): Line {
  return JSON.parse(text, (_name, value) => {
    if (typeof value?.$bytes === "string") {
      return new Uint8Array(Buffer.from(value.$bytes, "base64"));
    }
    return typeof value?.$counter === "string" ? new Deno.KvU64(BigInt(value.$counter)) : value;
  });
}

export async function writeArchive(
  path: string,
  header: Omit<Header, "kind">,
  items: AsyncIterable<Item>,
): Promise<void> {
  async function* lines(): AsyncIterable<string> {
    let text = encode({ kind: KIND, ...header });
    let end = 0;
    for await (const item of items) {
      text += encode(item);
      end++;
      // zlib makes a round trip to another thread for each piece.
      if (text.length < 256 * 1024) continue;
      yield text;
      text = "";
    }
    yield text + encode({ end });
  }
  await pipeline(lines, createGzip({ level: 1 }), createWriteStream(path, { mode: 0o600 }));
  using file = await Deno.open(path, { write: true });
  await file.sync();
}

/** Hands each item to `take`. Damage may show only at the very end, after the last of them. */
export async function readArchive(
  path: string,
  take: (item: Item) => void | Promise<void>,
): Promise<Header> {
  const damaged = (why: string): Error =>
    new OperatorError(`${path} is damaged or is not a Postern backup: ${why}.`);
  const input = new PassThrough();
  const reading = pipeline(createReadStream(path), createGunzip(), input).then(
    () => null,
    (error: Error) => error,
  );
  const lines = createInterface({ input, crlfDelay: Infinity });
  reading.then(() => input.destroyed && lines.close());
  let header: Header | undefined;
  let count = 0;
  let ended = false;
  try {
    for await (const line of parsed(lines, damaged)) {
      if (header === undefined) {
        if (!("kind" in line) || line.kind !== KIND) throw damaged("it has no header");
        header = line;
      } else if (ended || "kind" in line) throw damaged("it goes on after its end");
      else if ("end" in line) ended = line.end === count;
      else {
        count++;
        await take(line);
      }
    }
  } finally {
    input.destroy();
  }
  const error = await reading;
  if (error || !header || !ended) throw damaged(error?.message ?? "it stops before its end");
  return header;
}

async function* parsed(
  lines: AsyncIterable<string>,
  damaged: (why: string) => Error,
): AsyncIterable<Line> {
  try {
    for await (const text of lines) yield Object(decode(text));
  } catch (error) {
    // A parser's message quotes the text around the fault.
    throw damaged(error instanceof SyntaxError ? "a line is unreadable" : (error as Error).message);
  }
}
