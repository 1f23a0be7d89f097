import { attribute, closest, type Element, textOf } from "./dom.ts";

export const CONTROL_TAGS = ["input", "select", "textarea", "button"];

/** Finds the words that one form puts beside its controls. */
export class Labels {
  readonly #byTarget = new Map<string, Element>();
  /** Labels tied to nothing, by the control that comes next. */
  readonly #loose = new Map<Element, Element>();

  constructor(elements: Element[], private readonly byId: Map<string | undefined, Element>) {
    let waiting: Element | undefined;
    for (const element of elements) {
      if (element.tagName === "label") {
        const target = attribute(element, "for");
        if (target && !this.#byTarget.has(target)) this.#byTarget.set(target, element);
        waiting = target && byId.has(target) ? undefined : element;
      } else if (CONTROL_TAGS.includes(element.tagName)) {
        if (attribute(element, "type")?.toLowerCase() === "hidden") continue;
        if (waiting) this.#loose.set(element, waiting);
        waiting = undefined;
      }
    }
  }

  /** The label that belongs to this very control. */
  own(control: Element): string {
    const label = this.#byTarget.get(attribute(control, "id") ?? "") ?? closest(control, "label");
    return withoutMarks(
      textOf(label) || attribute(control, "aria-label") ||
        textOf(this.byId.get(attribute(control, "aria-labelledby") ?? "")),
    );
  }

  /** A label that only stands in front of the control. */
  before(control: Element): string {
    const label = this.#loose.get(control);
    return label === closest(control, "label") ? "" : withoutMarks(textOf(label));
  }

  legend(control: Element): string {
    const legend = closest(control, "fieldset")?.childNodes
      .find((node): node is Element => node.nodeName === "legend");
    return withoutMarks(textOf(legend));
  }
}

/** The hosted form marks optional fields itself. */
function withoutMarks(label: string): string {
  return label.slice(0, 1000).replace(/^\*\s*|(?<![\s*:])(\(required\)|[\s*:])+$/gi, "");
}
