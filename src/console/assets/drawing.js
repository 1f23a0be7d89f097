// Puts fresh HTML from the server on the page, without losing what the person was doing there.
import { all, controlKey, onDrawn, parse } from "./dom.js";
import { editsIn, restore } from "./edits.js";
import { holdingMoved } from "./held_buttons.js";
import { showUnplaced } from "./messages.js";
import { request } from "./requests.js";

/** Each live part's HTML as the server sent it. */
const lastDrawn = new Map();
const sourceOf = (part) => part.outerHTML.replace(/&amp;once=[\w-]+/g, "");

export const isDrawn = (fresh) => lastDrawn.get(fresh.id) === sourceOf(fresh);

/** Lets the other modules dress what is new on the page. */
export function announce(root) {
  for (const part of [root, ...all("[data-refresh]", root)]) {
    if (part.matches("[data-refresh]")) lastDrawn.set(part.id, sourceOf(part));
  }
  root.dispatchEvent(new Event("drawn", { bubbles: true }));
}

/**
 * Fetches a page without using up a message that waits for another. Null means that the server has
 * nothing newer than what the address says is shown.
 */
export async function fetchPage(url) {
  const response = await request(url, { headers: { "x-refresh": "1" } });
  if (!response.ok) throw new Error(`${url} answered ${response.status}`);
  return response.status === 204 ? null : parse(await response.text());
}

export async function fetchPart(url, id) {
  const page = await fetchPage(url);
  if (!page) return null;
  const part = page.getElementById(id);
  if (!part) throw new Error(`${url} did not have #${id}`);
  return part;
}

/** Notes the keyboard's place in `stale`. The result puts it at the same place in a fresh copy. */
function keepFocus(stale) {
  const focused = document.activeElement;
  if (!stale.contains(focused)) return () => {};
  const key = controlKey(focused);
  const { selectionStart, selectionEnd } = focused;
  return (fresh) => {
    const same = key && all("a, button, input, select, textarea, [id]", fresh)
      .find((control) => !control.disabled && controlKey(control) === key);
    const next = same || (fresh.querySelector("main") ?? fresh);
    if (!same) next.tabIndex = -1;
    next.focus({ preventScroll: true });
    if (Number.isInteger(next.selectionStart)) next.setSelectionRange(selectionStart, selectionEnd);
  };
}

/**
 * Puts `fresh` in the place of `stale`, keeping open rows, the keyboard's place and whatever is
 * typed and not yet sent. `post` is the post that `fresh` answers, if any.
 */
export function replace(stale, fresh, post = {}) {
  const edits = editsIn(stale, post.sent);
  const refocus = keepFocus(stale);
  for (const { id } of all("details[id][open]", stale)) {
    fresh.querySelector(`#${CSS.escape(id)}`)?.setAttribute("open", "");
  }
  holdingMoved(post.button, () => {
    stale.replaceWith(fresh);
    announce(fresh);
    const unplaced = restore(edits, fresh, post.wasStale);
    showUnplaced(unplaced.filter(({ isLate }) => isLate));
    refocus(fresh);
    if (post.sent) revealErrors(fresh, !edits.some(({ isLate }) => isLate));
  });
}

let drawnAddress = location.pathname + location.search;

/** Shows a whole page that was fetched, under the address `url` if that is given. */
export function drawPage(page, post, url) {
  const address = new URL(url ?? location.href);
  const anchor = address.searchParams.get("anchor");
  if (anchor) address.searchParams.delete("anchor");
  // The portal has no cookie to carry a message, so that comes in the address.
  if (address.searchParams.has("flash")) address.searchParams.delete("flash");
  const isElsewhere = address.pathname + address.search !== drawnAddress;
  if (isElsewhere) history.pushState(history.state, "", address);
  drawnAddress = location.pathname + location.search;
  document.title = page.title;
  if (isElsewhere || page.querySelector("#flash > .notice")) scrollTo(0, 0);
  replace(document.body, page.body, post);
  if (anchor) location.replace(`#${anchor}`);
  openLinked();
}

/** Unfolds the row that the address names. */
export function openLinked() {
  const linked = location.hash && document.getElementById(location.hash.slice(1));
  if (linked instanceof HTMLDetailsElement) linked.open = true;
}

addEventListener("popstate", () => {
  if (location.pathname + location.search !== drawnAddress) location.reload();
});

/** Unfolds whatever hides a marked field, and moves to a refused form's reason. */
export function revealErrors(root, takeFocus = true) {
  for (const details of all("details:has([aria-invalid])", root)) details.open = true;
  if (takeFocus) root.querySelector("form > [role=alert]")?.focus();
}

onDrawn((root) => {
  root.querySelector(".side [aria-current]")?.scrollIntoView({
    block: "nearest",
    inline: "center",
  });
});
