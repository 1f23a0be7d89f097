// Finds the text that a value has in a document. Everything here takes JSON that is known to be valid.

const [QUOTE, BACKSLASH, COMMA, COLON, OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT] = [
  ...'"\\,:[]{}',
].map((character) => character.charCodeAt(0));

/** The text of one of an object's members. If the name is repeated the last counts, as in `JSON.parse`. */
export function memberText(object: string, name: string): string | undefined {
  const parts = partsOf(object);
  for (let at = parts.length - 2; at >= 0; at -= 2) {
    if (JSON.parse(parts[at]!) === name) return parts[at + 1];
  }
}

/** The text of each of a list's items. */
export function itemTexts(list: string): string[] {
  return partsOf(list);
}

/** A list's items, or an object's names and values in turn, without the white space around them. */
function partsOf(text: string): string[] {
  const parts: string[] = [];
  for (let at = 0, depth = 0, start = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === QUOTE) at = closingQuote(text, at);
    else if (code === OPEN_LIST || code === OPEN_OBJECT) {
      if (++depth === 1) start = at + 1;
    } else {
      const closes = code === CLOSE_LIST || code === CLOSE_OBJECT;
      if (closes ? --depth === 0 : depth === 1 && (code === COMMA || code === COLON)) {
        const part = text.slice(start, at).trim();
        if (part !== "") parts.push(part);
        start = at + 1;
      }
    }
  }
  return parts;
}

/** Where the string that opens here ends. The text's length if it never does. */
export function closingQuote(text: string, opening: number): number {
  for (let at = opening;;) {
    at = text.indexOf('"', at + 1);
    if (at === -1) return text.length;
    let backslashes = 0;
    while (text.charCodeAt(at - 1 - backslashes) === BACKSLASH) backslashes++;
    if (backslashes % 2 === 0) return at;
  }
}
