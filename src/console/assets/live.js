// Parts of a page that load or refresh themselves, and messages that wait for an outcome.
import { all, on, onDrawn, parse } from "./dom.js";
import { fetchPart, isDrawn, replace } from "./drawing.js";
import { request } from "./requests.js";

const REFRESH_MS = 2000;

async function load(holder) {
  const showFailure = (failed) => {
    holder.querySelector("[data-loading]").hidden = failed;
    holder.querySelector("[data-failed]").hidden = !failed;
  };
  showFailure(false);
  await fetchPart(holder.dataset.load, holder.id)
    .then((fresh) => holder.isConnected && replace(holder, fresh), () => showFailure(true));
}

async function refreshPart(part) {
  const inUse = () =>
    !part.isConnected || !getSelection().isCollapsed || part.matches(":active") ||
    document.querySelector("dialog[open], form[aria-busy]");
  if (inUse()) return;
  const [{ status, value: fresh }] = await Promise.allSettled([
    fetchPart(part.dataset.refresh, part.id),
  ]);
  all("[data-stale]", part).forEach((warning) => warning.hidden = status === "fulfilled");
  if (fresh && !inUse() && !isDrawn(fresh)) replace(part, fresh);
}

async function askOutcome(link) {
  const response = await request(link.href, { headers: { "x-refresh": "1" } });
  const outcome = parse(await response.text()).querySelector("body > .toast");
  if (outcome) link.closest(".toast").replaceWith(outcome);
  // No outcome will come for what is gone or no longer allowed.
  else if ([401, 403, 404, 410].includes(response.status)) link.remove();
}

async function refresh() {
  if (!document.hidden) {
    await Promise.allSettled(all("[data-outcome]").map(askOutcome));
    await Promise.allSettled(all("[data-refresh]").map(refreshPart));
  }
  setTimeout(refresh, REFRESH_MS);
}

on("click", "[data-again]", (button) => load(button.closest("[data-load]")));
onDrawn((root) => all("[data-load]", root).forEach(load));
setTimeout(refresh, REFRESH_MS);
