// The console is rendered on the server. This adds what HTML lacks, driven by data- attributes.
(() => {
  "use strict";

  const REFRESH_MS = 2000;
  const dialog = document.getElementById("confirm");
  const byId = (id) => document.getElementById(id);
  const all = (selector, root = document) => [...root.querySelectorAll(selector)];
  const parse = (html) => new DOMParser().parseFromString(html, "text/html");

  /** Runs `handle` for events on anything that matches, now or later. */
  function on(type, selector, handle) {
    document.addEventListener(type, (event) => {
      const element = event.target.closest?.(selector);
      if (element) handle(element, event);
    }, true);
  }

  function localiseTimes(root) {
    for (const time of all("time", root)) {
      const date = new Date(time.dateTime);
      const year = date.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
      const second = "seconds" in time.dataset ? "2-digit" : undefined;
      time.textContent = date.toLocaleString([], {
        year,
        month: "short",
        day: "numeric",
        hour: "2-digit",
        minute: "2-digit",
        second,
      });
      time.title = date.toLocaleString([], { dateStyle: "full", timeStyle: "long" });
    }
  }

  /** A secret is shown only once, so it stays until another takes its place. */
  function showMessages(...messages) {
    const hasSecret = messages.some((message) => message.matches(".notice"));
    all(hasSecret ? "#flash > *" : "#flash > .toast").forEach((old) => old.remove());
    byId("flash").append(...messages);
  }

  function toast(textContent) {
    showMessages(
      Object.assign(document.createElement("p"), { className: "toast bad", textContent }),
    );
  }

  /** Shows a refused form's reason, and unfolds whatever hides a marked field. */
  function revealErrors(root) {
    for (const details of all("details:has([aria-invalid])", root)) details.open = true;
    root.querySelector("form > [role=alert]")?.focus();
  }

  /** A selector for the same control in a fresh copy of its part of the page. */
  function selectorOf(control) {
    if (control.id) return `#${CSS.escape(control.id)}`;
    if (control.href) return `a[href="${CSS.escape(control.getAttribute("href"))}"]`;
    if (!control.form) return null;
    const button = control.ariaLabel
      ? `[aria-label="${CSS.escape(control.ariaLabel)}"]`
      : `[value="${CSS.escape(control.value)}"]`;
    return `form[action="${CSS.escape(control.form.getAttribute("action"))}"] button:not([hidden])${
      control.name ? button : ":not([name])"
    }`;
  }

  const lastDrawn = new Map();

  /** Puts `fresh` in the place of its namesake, keeping open rows and the keyboard's place. */
  function replace(fresh) {
    const stale = byId(fresh.id);
    lastDrawn.set(fresh.id, fresh.outerHTML);
    const hadFocus = stale.contains(document.activeElement);
    const focused = hadFocus && selectorOf(document.activeElement);
    for (const { id } of all("details[id][open]", stale)) {
      fresh.querySelector(`#${CSS.escape(id)}`)?.setAttribute("open", "");
    }
    localiseTimes(fresh);
    stale.replaceWith(fresh);
    if (!hadFocus) return;
    fresh.tabIndex = -1;
    const same = focused && fresh.querySelector(focused);
    (same && !same.disabled ? same : fresh).focus({ preventScroll: true });
  }

  async function fetchPart(url, id) {
    const response = await fetch(url, { headers: { "x-refresh": "1" } });
    const part = response.ok && parse(await response.text()).getElementById(id);
    if (!part) throw new Error(`${url} did not have #${id}`);
    return part;
  }

  async function load(holder) {
    const showFailure = (failed) => {
      holder.querySelector("[data-loading]").hidden = failed;
      holder.querySelector("[data-failed]").hidden = !failed;
    };
    showFailure(false);
    await fetchPart(holder.dataset.load, holder.id).then(replace, () => showFailure(true));
  }

  async function refresh() {
    const part = document.querySelector("[data-refresh]");
    if (!part) return;
    const inUse = () =>
      dialog.open || !getSelection().isCollapsed || !part.isConnected ||
      document.querySelector("form[aria-busy]");
    if (!document.hidden && !inUse()) {
      const fresh = await fetchPart(part.dataset.refresh, part.id).catch(() => null);
      all("[data-stale]", part).forEach((warning) => warning.hidden = fresh !== null);
      if (fresh && !inUse() && fresh.outerHTML !== lastDrawn.get(part.id)) replace(fresh);
    }
    setTimeout(refresh, REFRESH_MS);
  }

  /** Posts a form and redraws only its part of the page. */
  async function swap(form, body) {
    const id = form.dataset.swap;
    const response = await fetch(form.getAttribute("action"), {
      method: "POST",
      body: new URLSearchParams(body),
    });
    const page = parse(await response.text());
    const source = byId(id).dataset.source;
    const fresh = source && response.ok ? await fetchPart(source, id) : page.getElementById(id);
    if (fresh) {
      showMessages(...all("#flash > *", page));
      replace(fresh);
      return revealErrors(fresh);
    }
    if (page.getElementById("sign-in")) {
      return toast("You are signed out. Sign in from another tab, then try again.");
    }
    if (!response.ok) {
      return toast(
        page.querySelector("main .empty strong, main .card p")?.textContent ??
          "That did not work. Try again.",
      );
    }
    delete form.dataset.unsaved;
    location.assign(response.url);
  }

  function confirmed({ dataset, textContent }) {
    byId("confirm-text").textContent = dataset.confirm;
    dialog.querySelector("[value=yes]").textContent = textContent;
    dialog.returnValue = "";
    dialog.showModal();
    return new Promise((resolve) =>
      dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), { once: true })
    );
  }

  async function send(form, body) {
    if (form.ariaBusy) return;
    form.ariaBusy = "true";
    await swap(form, body).catch(() =>
      toast("Postern could not be reached. Nothing that you typed is lost; try again.")
    );
    form.ariaBusy = null;
  }

  on("submit", "form[method=post]", async (form, event) => {
    const { submitter } = event;
    const asks = submitter?.dataset.confirm;
    // A second click must not create a second key or webhook.
    if (form.dataset.swap || asks || form.dataset.sent) event.preventDefault();
    if (form.dataset.sent || (asks && !await confirmed(submitter))) return;
    if (form.dataset.swap) return send(form, new FormData(form, submitter));
    form.dataset.sent = "yes";
    if (asks) form.submit();
  });
  addEventListener(
    "pageshow",
    () => all("[data-sent]").forEach((form) => delete form.dataset.sent),
  );

  // The server reads a local time with the offset that the reader's zone had then.
  on("formdata", "form", (form, { formData }) => {
    for (const { name, value } of all("[type=datetime-local]", form)) {
      if (value) {
        formData.set(
          `${name}_offset`,
          new Date(value).toString().replace(/.*GMT([+-]\d\d)(\d\d).*/, "$1:$2"),
        );
      }
    }
  });

  on(
    "change",
    "[data-redraw]",
    ({ form, dataset }) => send(form, [...new FormData(form), ["do", dataset.redraw]]),
  );
  on("input", "form:has(.unsaved)", (form) => form.dataset.unsaved = "");
  addEventListener("beforeunload", (event) => {
    if (document.querySelector("form[data-unsaved]")) event.preventDefault();
  });

  on("toggle", "details", (details) => {
    const record = details.querySelector(":scope > [data-open]");
    if (record) record.value = details.open ? "1" : "";
  });

  on("click", "[data-again]", (button) => load(button.closest("[data-load]")));

  on("click", "[data-copy]", async (button) => {
    const code = button.closest(".copyable").querySelector("pre");
    // The clipboard is closed to pages that are served over plain HTTP.
    if (!navigator.clipboard) return getSelection().selectAllChildren(code);
    await navigator.clipboard.writeText(code.textContent);
    const word = button.firstElementChild;
    word.textContent = "Copied";
    setTimeout(() => word.textContent = "Copy", 1500);
  });

  let lastEdited;
  on("focusin", "[data-template] .input", (input) => lastEdited = input);
  on("click", "[data-insert]", (button) => {
    const group = button.closest("[data-template]");
    const input = group.contains(lastEdited ?? null) ? lastEdited : group.querySelector("textarea");
    input.setRangeText(button.dataset.insert, input.selectionStart, input.selectionEnd, "end");
    input.dispatchEvent(new Event("input", { bubbles: true }));
    input.focus();
  });

  const closeMenus = (except) =>
    all(".menu[open]").forEach((menu) => menu.open = menu.contains(except));
  document.addEventListener("click", ({ target }) => closeMenus(target));
  document.addEventListener("keydown", ({ key }) => key === "Escape" && closeMenus(null));

  all("[data-refresh]").forEach((part) => lastDrawn.set(part.id, part.outerHTML));
  const linked = location.hash && byId(location.hash.slice(1));
  if (linked instanceof HTMLDetailsElement) linked.open = true;
  localiseTimes(document);
  revealErrors(document);
  all("[data-load]").forEach(load);
  document.querySelector(".side [aria-current]")?.scrollIntoView({
    block: "nearest",
    inline: "center",
  });
  setTimeout(refresh, REFRESH_MS);
})();
