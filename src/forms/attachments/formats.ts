import { MIB } from "../../platform/bytes.ts";

export const MAX_FILES = 5;
export const MAX_FILE_BYTES = 5 * MIB;
export const MAX_TOTAL_BYTES = 10 * MIB;

const OFFICE = "application/vnd.openxmlformats-officedocument";
const OPEN_DOCUMENT = "application/vnd.oasis.opendocument";

/** Every format that a visitor may attach: its MIME type, then the other ways to name it. */
export const FORMATS = {
  PNG: ["image/png", ".png"],
  JPEG: ["image/jpeg", ".jpg", ".jpeg"],
  WebP: ["image/webp", ".webp"],
  AVIF: ["image/avif", ".avif"],
  GIF: ["image/gif", ".gif"],
  PDF: ["application/pdf", ".pdf"],
  DOCX: [`${OFFICE}.wordprocessingml.document`, ".docx"],
  XLSX: [`${OFFICE}.spreadsheetml.sheet`, ".xlsx"],
  PPTX: [`${OFFICE}.presentationml.presentation`, ".pptx"],
  ODT: [`${OPEN_DOCUMENT}.text`, ".odt"],
  ODS: [`${OPEN_DOCUMENT}.spreadsheet`, ".ods"],
  ODP: [`${OPEN_DOCUMENT}.presentation`, ".odp"],
  RTF: ["application/rtf", ".rtf", "text/rtf"],
  TXT: ["text/plain", ".txt"],
  CSV: ["text/csv", ".csv"],
} as const satisfies Record<string, readonly string[]>;

export type Format = keyof typeof FORMATS;

const ALL_FORMATS = Object.keys(FORMATS) as Format[];

/** By MIME type or extension, with or without its dot. */
export function formatNamed(name: string): Format | undefined {
  const lower = name.toLowerCase();
  return ALL_FORMATS.find((format) =>
    FORMATS[format].some((each) => each === lower || each === `.${lower}`)
  );
}

function namesIn(accept: string): string[] {
  return accept.split(/[\s,;]+/).filter((name) => name !== "");
}

/** The formats that a field's `accept` names; blank names all. */
export function acceptedFormats(accept = ""): Format[] {
  const named = namesIn(accept).flatMap((name) => formatNamed(name) ?? []);
  return named.length > 0 ? [...new Set(named)] : ALL_FORMATS;
}

/** What is wrong with an `accept`, if anything. */
export function unknownFormat(accept: string): string | null {
  const name = namesIn(accept).find((name) => formatNamed(name) === undefined);
  if (name === undefined) return null;
  const extensions = ALL_FORMATS.map((format) => FORMATS[format][1]).join(", ");
  const problem = name.includes("*") ? "is a wildcard" : "is not supported";
  return `${name} ${problem}. List any of ${extensions}, or leave this blank for all of them`;
}
