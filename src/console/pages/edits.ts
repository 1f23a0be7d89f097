import { isDeepStrictEqual } from "node:util";
import { type Field, freeName, optionsOf, type PageContent } from "../../forms/definitions/page.ts";
import { MIB } from "../../platform/bytes.ts";
import { numberIn, type Posted } from "../posted.ts";

export const FIELD_TYPES: Record<Field["type"], string> = {
  text: "Short text",
  textarea: "Long text",
  email: "Email",
  tel: "Phone",
  url: "Web address",
  number: "Number",
  date: "Date",
  select: "Drop-down",
  radio: "One choice",
  checkboxes: "Several choices",
  checkbox: "Tick box",
  file: "File upload",
};

const TEXT_SETTINGS = ["placeholder", "min_length", "max_length"] as const;

/** What each type has beside its label, name, help and whether it is required. */
export const SETTINGS_OF = {
  text: TEXT_SETTINGS,
  textarea: TEXT_SETTINGS,
  email: TEXT_SETTINGS,
  tel: TEXT_SETTINGS,
  url: TEXT_SETTINGS,
  number: ["placeholder", "min", "max"],
  date: ["min", "max"],
  select: ["options"],
  radio: ["options"],
  checkboxes: ["options"],
  checkbox: [],
  file: ["accept", "max_files", "max_bytes"],
} as const satisfies Record<Field["type"], readonly string[]>;
export type Setting = typeof SETTINGS_OF[Field["type"]][number];

/** A page as it stands in the editor: all text, valid or not, so that nothing typed is lost. */
export interface PageEdits {
  title: string;
  sections: SectionEdits[];
}

export interface SectionEdits {
  id: string;
  fields: FieldEdits[];
  /** Blank for no consent box. */
  consentLabel: string;
  consentRequired: boolean;
  proofOfWork: boolean;
  submit_label: string;
  confirmation: string;
  redirect: string;
}

export interface FieldEdits {
  type: Field["type"];
  label: string;
  name: string;
  help: string;
  required: boolean;
  settings: Partial<Record<Setting, string>>;
  /** Whether its controls are showing. */
  open: boolean;
}

const VALUE_THEN_LABEL = " => ";
/** How a stored value writes an arrow of its own. */
const ARROW_IN_VALUE = "\\=>";

/** An id or name made from what people read. */
export function nameFrom(label: string, separator: string): string {
  return label.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().match(/[a-z0-9]+/g)?.slice(
    0,
    5,
  ).join(separator).slice(0, 50) ?? "";
}

function typeNamed(text: string): Field["type"] {
  return Object.hasOwn(FIELD_TYPES, text) ? text as Field["type"] : "text";
}

/** With the fewest decimals that give back the same bytes. */
function inMebibytes(bytes: number): string {
  let digits = 0;
  while (Math.round(Number((bytes / MIB).toFixed(digits)) * MIB) !== bytes) digits++;
  return (bytes / MIB).toFixed(digits);
}

/** A one-line input would drop the break and run two words together. */
function oneLine(text: string): string {
  return text.replace(/\s*[\r\n]\s*/g, " ");
}

export function editsOf({ title, sections }: PageContent): PageEdits {
  return {
    title: oneLine(title),
    sections: sections.map((section) => ({
      id: section.id,
      fields: section.fields.map(fieldEditsOf),
      consentLabel: section.consent?.label ?? "",
      consentRequired: section.consent?.required ?? false,
      proofOfWork: section.proof_of_work ?? false,
      submit_label: section.submit_label ?? "",
      confirmation: section.confirmation ?? "",
      redirect: section.redirect ?? "",
    })),
  };
}

function fieldEditsOf(field: Field): FieldEdits {
  const { type, label, name, help = "", required = false, ...rest } = field;
  const settings: FieldEdits["settings"] = Object.fromEntries(
    Object.entries(rest).filter(([, value]) => value !== undefined && value !== "").map((
      [key, value],
    ) => [key, String(value)]),
  );
  if (field.type === "file" && field.max_bytes) settings.max_bytes = inMebibytes(field.max_bytes);
  if ("options" in field) {
    settings.options = optionsOf(field).map(({ value, label }) =>
      value.replaceAll("=>", ARROW_IN_VALUE) + (value === label ? "" : VALUE_THEN_LABEL + label)
    ).map(oneLine).join("\n");
  }
  return { type, label: oneLine(label), name, help, required, settings, open: false };
}

/** The page that was posted, after the button that adds, moves or removes something. */
export function readEdits(posted: Posted): PageEdits {
  const rows = posted.rows("sections", "id");
  const sections = rows.map((row): SectionEdits => ({
    id: row.text("id"),
    fields: row.rows("fields", "type").map(readField),
    consentLabel: row.text("consent.label"),
    consentRequired: row.flag("consent.required"),
    proofOfWork: row.flag("proof_of_work"),
    submit_label: row.text("submit_label"),
    confirmation: row.text("confirmation"),
    redirect: row.text("redirect"),
  }));
  const [verb, sectionIndex = 0, fieldIndex] = posted.command;
  const fields = sections[sectionIndex]?.fields ?? [];
  if (verb === "add-section") sections.push(newSection(sections));
  else if (verb === "add-field") {
    fields.push(newField(typeNamed(rows[sectionIndex]?.text("new_type") ?? "")));
  } else if (fieldIndex === undefined) rearrange(sections, verb, sectionIndex);
  else rearrange(fields, verb, fieldIndex);
  return { title: posted.text("title"), sections };
}

function readField(row: Posted): FieldEdits {
  const type = typeNamed(row.text("type"));
  return {
    type,
    label: row.text("label"),
    name: row.text("name"),
    help: row.text("help"),
    required: row.flag("required"),
    settings: Object.fromEntries(SETTINGS_OF[type].map((setting) => [setting, row.text(setting)])),
    open: row.text("open") !== "",
  };
}

function newField(type: Field["type"]): FieldEdits {
  return { type, label: "", name: "", help: "", required: false, settings: {}, open: true };
}

function newSection(existing: SectionEdits[]): SectionEdits {
  const id = freeName("main", existing.map(({ id }) => id), "-");
  return {
    id,
    fields: [],
    consentLabel: "",
    consentRequired: false,
    proofOfWork: false,
    submit_label: "",
    confirmation: "",
    redirect: "",
  };
}

function rearrange(list: unknown[], verb: string, index: number): void {
  if (verb === "remove") list.splice(index, 1);
  if (verb === "up" && index > 0) list.splice(index - 1, 0, ...list.splice(index, 1));
  if (verb === "down") list.splice(index + 1, 0, ...list.splice(index, 1));
}

/** Whether saving would only respell the page, such as by dropping a `required: false`. */
export function changesNothing(content: PageContent, saved: PageContent): boolean {
  return isDeepStrictEqual(editsOf(content), editsOf(saved));
}

/** What to hand to the page's schema. A field without a name gets one from its label. */
export function contentOf({ title, sections }: PageEdits): unknown {
  return {
    title,
    sections: sections.map(
      ({ id, fields, consentLabel, consentRequired, proofOfWork, ...texts }) => {
        const names = fields.map(({ name }) => name.trim());
        for (const [index, { label }] of fields.entries()) {
          names[index] ||= freeName(nameFrom(label, "_") || "field", names, "_");
        }
        return {
          id: id.trim(),
          fields: fields.map((field, index) => fieldContentOf({ ...field, name: names[index]! })),
          consent: consentLabel.trim() || consentRequired
            ? { label: consentLabel, required: consentRequired || undefined }
            : undefined,
          proof_of_work: proofOfWork || undefined,
          ...Object.fromEntries(Object.entries(texts).filter(([, text]) => text.trim() !== "")),
        };
      },
    ),
  };
}

function fieldContentOf({ type, name, label, help, required, settings }: FieldEdits): unknown {
  const valueOf = (setting: string, text: string): unknown => {
    if (setting === "options") {
      return text.split("\n").filter((line) => line.trim() !== "").map(optionIn);
    }
    if (text.trim() === "") return undefined;
    if (setting === "max_bytes") return Math.round(Number(text) * MIB);
    return setting === "placeholder" || setting === "accept" || type === "date"
      ? text
      : numberIn(text);
  };
  const values = SETTINGS_OF[type].map((
    setting,
  ) => [setting, valueOf(setting, settings[setting] ?? "")]);
  return {
    type,
    name,
    label,
    help: help.trim() || undefined,
    required: required || undefined,
    ...Object.fromEntries(values),
  };
}

function optionIn(line: string): unknown {
  const [written = "", ...label] = line.split(VALUE_THEN_LABEL);
  const value = written.replaceAll(ARROW_IN_VALUE, "=>");
  return label.length === 0 ? value : { value, label: label.join(VALUE_THEN_LABEL) };
}
