import { z } from "zod";
import { invalidField } from "../../platform/errors.ts";
import { type Field, fieldSchema, isControlName, type Section } from "../definitions/page.ts";
import { REPLY_TO_NAMES } from "../intake/post.ts";
import { attribute, closest, type Element, elementsOf, textOf } from "./dom.ts";
import { ControlReader, typeOf } from "./read_control.ts";

export const htmlInput = z.strictObject({
  html: z.string().trim().min(1, "Paste the form's HTML"),
  title: z.string().trim().max(200).optional().describe("For a new page. Its id unless given."),
});

const BUTTONS = ["submit", "image", "button", "reset"];

/** What other form services' control fields come to here. Null needs no word. */
const CONTROL_NOTES = new Map<string, string | null>([
  ["_gotcha", null],
  ["_key", "remove it, because a fixed key would make every visitor's post a repeat"],
  ["_next", "it is followed only to one of the site's origins, so list yours there"],
  ["_subject", "set the subject on the email destination instead"],
  ["_cc", "add an email destination instead"],
]);

export interface Reading {
  forms: Omit<Section, "id">[];
  notHonoured: string[];
}

/** Makes a form definition of each `<form>` in pasted HTML, and says what does not carry over. */
export function readHtml(html: string): Reading {
  const elements = elementsOf(html);
  const notHonoured: string[] = [];
  const labels = new Map(
    elements.filter(({ tagName }) => tagName === "label").map((
      label,
    ) => [attribute(label, "for"), label]),
  );
  const controls = elements.filter(({ tagName }) =>
    ["input", "select", "textarea", "button"].includes(tagName)
  );
  const ownerOf = (control: Element): Element | undefined =>
    attribute(control, "form")
      ? elements.find((each) => attribute(each, "id") === attribute(control, "form"))
      : closest(control, "form");
  const byForm = Map.groupBy(controls, ownerOf);
  // Controls outside every form count only where no form was pasted.
  if (byForm.size > 1) byForm.delete(undefined);
  const forms = [...byForm].flatMap(([form, controls]) =>
    readForm(form, controls, labels, notHonoured) ?? []
  );
  if (forms.length === 0) {
    throw invalidField(
      "html",
      "no_fields",
      "No named input, select or textarea was found. Paste the whole <form> element.",
    );
  }
  if (elements.some((each) => /captcha|turnstile/.test(attribute(each, "class") ?? ""))) {
    notHonoured.push("The captcha is not checked. Use the spam trap or a proof of work instead.");
  }
  if (elements.some(({ tagName }) => tagName === "script")) {
    notHonoured.push("Scripts are not carried over to the hosted form.");
  }
  return { forms, notHonoured };
}

function readForm(
  form: Element | undefined,
  all: Element[],
  labels: Map<string | undefined, Element>,
  notHonoured: string[],
): Omit<Section, "id"> | null {
  const section: Omit<Section, "id"> = { fields: [] };
  const enabled = all.filter((control) => attribute(control, "disabled") === undefined);
  const nameOf = (control: Element): string =>
    (attribute(control, "name") ?? "").replace(/\[\]$/, "");
  const groups = Map.groupBy(enabled, nameOf);
  for (const [name, controls] of groups) {
    const note = (text: string): void =>
      void notHonoured.push(`${name.slice(0, 100) || "An input without a name"}: ${text}.`);
    const isButton = controls.every((control) => BUTTONS.includes(typeOf(control)));
    const reader = new ControlReader(controls, labels, note);
    if (isButton && (name === "" || isControlName(name))) continue;
    if (name === "") note("browsers do not send it");
    else if (typeOf(controls[0]!) === "password") note("passwords are not stored, so remove it");
    else if (isButton) {
      note("this button sends its name, so it is kept as a text field");
      section.fields.push(...parsed({ name, label: name, type: "text" }, note));
    } else if (name === "_consent") {
      const { label, required } = reader.field(name);
      section.consent = { label, required };
    } else if (name === "_replyto") {
      const field = reader.field(REPLY_TO_NAMES.find((each) => !groups.has(each)) ?? name);
      section.fields.push(
        ...parsed({
          ...field,
          type: "email",
          label: field.label === field.name ? "Email" : field.label,
        }, note),
      );
    } else if (!isControlName(name)) section.fields.push(...parsed(reader.field(name), note));
    else if (CONTROL_NOTES.get(name) !== null) note(CONTROL_NOTES.get(name) ?? "it is ignored");
  }
  const submit = all.find((control) =>
    typeOf(control) === "submit" ||
    (control.tagName === "button" && (attribute(control, "type") ?? "submit") === "submit")
  );
  const submitLabel = submit && (textOf(submit) || attribute(submit, "value"));
  if (submitLabel) section.submit_label = submitLabel.slice(0, 100);
  if (section.fields.length === 0) return null;
  if (form && attribute(form, "method")?.toLowerCase() !== "post") {
    notHonoured.push('The <form> needs method="post".');
  }
  if (
    form && section.fields.some(({ type }) => type === "file") &&
    attribute(form, "enctype") !== "multipart/form-data"
  ) {
    notHonoured.push('The <form> needs enctype="multipart/form-data" to send files.');
  }
  return section;
}

function parsed(input: unknown, note: (text: string) => void): Field[] {
  const result = fieldSchema.safeParse(input);
  if (result.success) return [result.data];
  const { path, message } = result.error.issues[0]!;
  note(`left out, so a post that fills it is refused (${path.join(".")}: ${message})`);
  return [];
}
