import { type UnzipFileInfo, unzipSync } from "fflate";
import { KIB, MIB } from "../../platform/bytes.ts";
import { type Format, FORMATS } from "./formats.ts";

/** A deck of a thousand slides has about 5,000 parts, and lists them in 300 KiB. */
const MAX_ENTRIES = 20_000;
const MAX_PART_BYTES = 2 * MIB;
/** This bounds the time: a part that lies about its size is still inflated to its end. */
const MAX_DEFLATED_BYTES = 32 * KIB;

const CONTENT_TYPES = "[content_types].xml";
const MIMETYPE = "mimetype";
const MANIFEST = "meta-inf/manifest.xml";

const OPEN_XML = ["DOCX", "XLSX", "PPTX"] as const;
const OPEN_DOCUMENT = ["ODT", "ODS", "ODP"] as const;

/** The office format that a ZIP file declares. Templates and macro-enabled files declare others. */
export function officeFormat(zip: Uint8Array): Format | null {
  try {
    const declared = readPart(zip, MIMETYPE)?.trim();
    return declared ? openDocumentFormat(declared) : openXmlFormat(zip) ?? manifestFormat(zip);
  } catch {
    // Damaged, or past a bound.
    return null;
  }
}

function openDocumentFormat(type: string | undefined): Format | null {
  return OPEN_DOCUMENT.find((format) => FORMATS[format][0] === type) ?? null;
}

/** Only the main part's type counts: a document also lists the types of what it embeds. */
function openXmlFormat(zip: Uint8Array): Format | null {
  const types = readPart(zip, CONTENT_TYPES)?.toLowerCase() ?? "";
  return OPEN_XML.find((format) => types.includes(`${FORMATS[format][0]}.main+xml`)) ?? null;
}

/** OpenDocument lets a writer leave `mimetype` out. */
function manifestFormat(zip: Uint8Array): Format | null {
  const root = readPart(zip, MANIFEST)?.split("<").find((tag) => /full-path=["']\/["']/.test(tag));
  return openDocumentFormat(/media-type=["']([^"']*)/.exec(root ?? "")?.[1]);
}

/** The first part of this name, found through the directory. Nothing else is inflated. */
function readPart(zip: Uint8Array, wanted: string): string | undefined {
  let entries = 0;
  let found = false;
  function filter({ name, compression, size, originalSize }: UnzipFileInfo): boolean {
    if (++entries > MAX_ENTRIES) throw new RangeError("too many entries");
    if (found || name.replaceAll("\\", "/").toLowerCase() !== wanted) return false;
    const maxSize = compression === 0 ? MAX_PART_BYTES : MAX_DEFLATED_BYTES;
    if (size > maxSize || originalSize > MAX_PART_BYTES) throw new RangeError("part too large");
    return found = true;
  }
  const [part] = Object.values(unzipSync(zip, { filter }));
  // What is looked for is ASCII, which UTF-16 only pads with zeros.
  return part && new TextDecoder().decode(part.filter((byte) => byte !== 0));
}
