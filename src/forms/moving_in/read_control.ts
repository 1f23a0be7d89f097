import { formatNamed, FORMATS, MAX_FILES } from "../attachments/formats.ts";
import type { Option } from "../definitions/page.ts";
import { isTicked } from "../intake/post.ts";
import { attribute, closest, descendants, type Element, textOf } from "./dom.ts";

const SAME_TYPES = ["text", "email", "tel", "url", "number", "date", "file", "radio"];
const MAX_LABEL_LENGTH = 300;

export function typeOf(control: Element): string {
  return control.tagName === "input"
    ? attribute(control, "type")?.toLowerCase() || "text"
    : control.tagName;
}

/** Reads the controls that share one name as a field. `note` takes what cannot be carried over. */
export class ControlReader {
  readonly #control: Element;

  constructor(
    private readonly controls: Element[],
    /** `<label>` elements by the id that they are for. */
    private readonly labels: Map<string | undefined, Element>,
    private readonly note: (text: string) => void,
  ) {
    // Frameworks put a hidden input of the same name in front of a tick box.
    this.controls = controls.some((each) => typeOf(each) !== "hidden")
      ? controls.filter((each) => typeOf(each) !== "hidden")
      : controls;
    this.#control = this.controls[0]!;
  }

  /** Input for the field schema. */
  field(name: string): Record<string, unknown> & { label: string; required?: true } {
    const control = this.#control;
    const details = this.#details();
    const isGroup = typeOf(control) !== "select" && "options" in details;
    const label =
      (isGroup
        ? this.#groupLabel()
        : this.#labelOf(control) || attribute(control, "placeholder")) || name;
    // On a box, `required` means that very box, which a group of them cannot say.
    const required = this.controls.some((each) => attribute(each, "required") !== undefined) ||
      undefined;
    if (attribute(control, "pattern")) this.note("its pattern is not checked");
    if (attribute(control, "step") && attribute(control, "step") !== "any") {
      this.note("its step is not checked");
    }
    if (this.controls.length > 1 && !isGroup) {
      this.note("several inputs have this name, and a post that fills them differently is refused");
    }
    return { name, label: label.slice(0, MAX_LABEL_LENGTH), required, ...details };
  }

  #details(): Record<string, unknown> {
    const control = this.#control;
    const type = typeOf(control);
    const multiple = attribute(control, "multiple") !== undefined;
    const bound = (name: string): number | undefined =>
      attribute(control, name) ? Number(attribute(control, name)) : undefined;
    const placeholder = attribute(control, "placeholder")?.slice(0, 200) || undefined;
    switch (type) {
      case "select": {
        const options = descendants(control).filter((each) =>
          each.tagName === "option" && attribute(each, "disabled") === undefined
        )
          .map((option) => ({
            value: attribute(option, "value") ?? textOf(option),
            label: textOf(option),
          }));
        return { type: multiple ? "checkboxes" : "select", options: tidyOptions(options) };
      }
      case "checkbox":
      case "radio": {
        const options = this.controls.map((box) => ({
          value: attribute(box, "value") ?? "on",
          label: this.#labelOf(box),
        }));
        if (type === "checkbox" && options.length === 1 && isTicked([options[0]!.value])) {
          return { type };
        }
        return { type: type === "radio" ? type : "checkboxes", options: tidyOptions(options) };
      }
      case "file":
        return {
          type,
          accept: this.#accept(),
          max_files: multiple ? MAX_FILES : Math.min(this.controls.length, MAX_FILES),
        };
      case "number":
      case "range":
        return { type: "number", min: bound("min"), max: bound("max"), placeholder };
      case "date":
        return {
          type,
          min: attribute(control, "min") || undefined,
          max: attribute(control, "max") || undefined,
        };
    }
    const known = type === "textarea" || SAME_TYPES.includes(type);
    if (type === "hidden") {
      this.note(
        "it is kept as a text field, which the hosted form shows and your own HTML still hides",
      );
    } else if (!known && type !== "search") this.note(`its type ${type} becomes plain text`);
    const severalAddresses = type === "email" && multiple;
    if (severalAddresses) this.note("it takes several addresses, so it becomes plain text");
    return {
      type: known && !severalAddresses ? type : "text",
      min_length: bound("minlength") || undefined,
      max_length: bound("maxlength") || undefined,
      placeholder,
    };
  }

  #accept(): string | undefined {
    const asked = (attribute(this.#control, "accept") ?? "").split(",").map((name) =>
      name.trim().toLowerCase()
    ).filter(Boolean);
    const extensions = asked.flatMap((name) => {
      const formats = name.endsWith("/*")
        ? Object.values(FORMATS).filter(([mime]) => mime.startsWith(name.slice(0, -1)))
        : [formatNamed(name) ?? []].flat().map((format) => FORMATS[format]);
      if (formats.length === 0) this.note(`files of the type ${name} are not accepted`);
      return formats.map(([, extension]) => extension);
    });
    return [...new Set(extensions)].join(", ") || undefined;
  }

  #labelOf(control: Element): string {
    const id = attribute(control, "id");
    const label = (id ? this.labels.get(id) : undefined) ?? closest(control, "label");
    return withoutMarks(textOf(label) || attribute(control, "aria-label") || "");
  }

  #groupLabel(): string {
    const fieldset = closest(this.#control, "fieldset");
    const legend = fieldset && descendants(fieldset).find(({ tagName }) => tagName === "legend");
    return withoutMarks(textOf(legend)) ||
      (this.controls.length === 1 ? this.#labelOf(this.#control) : "");
  }
}

/** The hosted form marks optional fields itself. */
function withoutMarks(label: string): string {
  return label.slice(0, 1000).replace(/^\*\s*|(\(required\)|[\s*:])+$/gi, "");
}

function tidyOptions(options: Option[]): (string | Option)[] {
  const distinct = new Map(
    options.filter(({ value }) => value !== "").map((option) => [option.value, option]),
  );
  return [...distinct.values()].map(({ value, label }) =>
    label === "" || label === value ? value : { value, label: label.slice(0, MAX_LABEL_LENGTH) }
  );
}
