import { defaultTreeAdapter, type DefaultTreeAdapterTypes as Tree, parse } from "parse5";
import { KIB } from "../../platform/bytes.ts";
import { invalidField } from "../../platform/errors.ts";

/** The parser's time grows with the square of the depth, and of the attributes on one tag. */
const LIMITS = { characters: 256 * KIB, words: 15_000, elements: 5000, "levels of nesting": 200 };

export type Element = Tree.Element;

function assertWithin(limit: keyof typeof LIMITS, count: number): void {
  if (count <= LIMITS[limit]) return;
  const message = `This has over ${LIMITS[limit]} ${limit}. Paste only the <form> element.`;
  throw invalidField("html", "too_big", message);
}

/** Every element, in document order. */
export function elementsOf(html: string): Element[] {
  assertWithin("characters", html.length);
  // Each attribute comes after one of these.
  assertWithin("words", html.match(/[\s/"']+/g)?.length ?? 0);
  let [elements, depth] = [0, 0];
  // Counted as they are made, because the parser copies unclosed tags into each later paragraph.
  const treeAdapter: typeof defaultTreeAdapter = {
    ...defaultTreeAdapter,
    createElement(...parts) {
      assertWithin("elements", ++elements);
      return defaultTreeAdapter.createElement(...parts);
    },
    onItemPush: () => assertWithin("levels of nesting", ++depth),
    onItemPop: () => void depth--,
    adoptAttributes() {},
  };
  return descendants(parse(html, { treeAdapter }));
}

function walk(root: Tree.ParentNode, enter: (element: Element) => boolean): Tree.ChildNode[] {
  const nodes: Tree.ChildNode[] = [];
  const stack = root.childNodes.toReversed();
  for (let node = stack.pop(); node; node = stack.pop()) {
    nodes.push(node);
    if (!("tagName" in node) || !enter(node)) continue;
    for (const child of node.childNodes.toReversed()) stack.push(child);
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

export function has(element: Element, name: string): boolean {
  return attribute(element, name) !== undefined;
}

const UNREAD = ["select", "textarea", "script", "style"];
/** One label can stand around thousands of controls. */
const texts = new WeakMap<Element, string>();

/** What a reader sees, less the controls inside it. Like a browser, it keeps no-break spaces. */
export function textOf(element: Element | undefined): string {
  if (element === undefined) return "";
  const text = texts.get(element) ?? walk(element, ({ tagName }) => !UNREAD.includes(tagName))
    .map((node) => "value" in node ? node.value : node.nodeName === "br" ? " " : "")
    .join("").replace(/[ \t\n\f\r]+/g, " ").trim();
  texts.set(element, text);
  return text;
}
