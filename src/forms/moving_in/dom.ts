import { type DefaultTreeAdapterTypes as Tree, parse } from "parse5";
import { invalidField } from "../../platform/errors.ts";

/** The parser's time grows with the square of the depth. */
const MAX_TAGS = 5000;

export type Element = Tree.Element;

/** Every element, in document order. */
export function elementsOf(html: string): Element[] {
  if ((html.match(/<[a-z]/gi)?.length ?? 0) > MAX_TAGS) {
    throw invalidField(
      "html",
      "too_big",
      `This has over ${MAX_TAGS} tags. Paste only the <form> element.`,
    );
  }
  return descendants(parse(html));
}

function walk(root: Tree.ParentNode, enter: (element: Element) => boolean): Tree.ChildNode[] {
  const nodes: Tree.ChildNode[] = [];
  const stack = root.childNodes.toReversed();
  for (let node = stack.pop(); node; node = stack.pop()) {
    nodes.push(node);
    if ("tagName" in node && enter(node)) stack.push(...node.childNodes.toReversed());
  }
  return nodes;
}

export function descendants(root: Tree.ParentNode): Element[] {
  return walk(root, () => true).filter((node) => "tagName" in node);
}

export function attribute({ attrs }: Element, name: string): string | undefined {
  return attrs.find((attribute) => attribute.name === name)?.value.trim();
}

export function closest(element: Element, tagName: string): Element | undefined {
  for (let node = element.parentNode; node && "tagName" in node; node = node.parentNode) {
    if (node.tagName === tagName) return node;
  }
}

/** What a reader sees, less the controls inside it. */
export function textOf(element: Element | undefined): string {
  const nodes = element
    ? walk(element, ({ tagName }) => !["select", "textarea", "script", "style"].includes(tagName))
    : [];
  return nodes.map((node) => "value" in node ? node.value : node.nodeName === "br" ? " " : "").join(
    "",
  ).replace(/\s+/g, " ").trim();
}
