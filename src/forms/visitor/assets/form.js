// Improves Postern's forms: errors in place, upload progress, and safe retries. With
// data-form="site/page/section" on its tag, it also draws that form where the tag stands.
(() => {
  "use strict";

  const RETRY_WAITS_MS = [1000, 3000, 6000];
  const tag = document.currentScript;

  // crypto.randomUUID is missing on pages that are served over plain HTTP.
  const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");
  const wait = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

  /** Settles with status 0 when no answer came. */
  function post(url, body, onProgress) {
    return new Promise((resolve) => {
      const request = new XMLHttpRequest();
      request.open("POST", url);
      request.setRequestHeader("Accept", "application/json");
      request.responseType = "json";
      if (onProgress) request.upload.onprogress = ({ loaded, total }) => onProgress(loaded / total);
      request.onloadend = () => resolve({ status: request.status, body: request.response ?? {} });
      request.send(body);
    });
  }

  const fromHex = (hex) => Uint8Array.from(hex.match(/../g), (pair) => parseInt(pair, 16));
  const toHex = (bytes) =>
    [...new Uint8Array(bytes)].map((byte) => byte.toString(16).padStart(2, "0")).join("");

  /** Fetches an ALTCHA challenge, and finds the counter whose PBKDF2 key starts as it asks. */
  async function proveWork(formUrl) {
    const url = new URL(formUrl);
    url.searchParams.set("challenge", "1");
    const challenge = await (await fetch(url)).json();
    const { nonce, salt, cost, keyLength, keyPrefix } = challenge.parameters;
    const password = fromHex(`${nonce}00000000`);
    const algorithm = { name: "PBKDF2", hash: "SHA-256", salt: fromHex(salt), iterations: cost };
    for (let counter = 0;; counter++) {
      new DataView(password.buffer).setUint32(password.length - 4, counter);
      const key = await crypto.subtle.importKey("raw", password, "PBKDF2", false, ["deriveBits"]);
      const derivedKey = toHex(await crypto.subtle.deriveBits(algorithm, key, keyLength * 8));
      if (derivedKey.startsWith(keyPrefix)) {
        return btoa(JSON.stringify({ challenge, solution: { counter, derivedKey } }));
      }
    }
  }

  class EnhancedForm {
    constructor(form, base) {
      // A field may be named like one of the form's own properties, and would hide it.
      const call = (method, ...args) => Element.prototype[method].call(form, ...args);
      this.form = form;
      this.call = call;
      this.url = new URL(call("getAttribute", "action"), base);
      this.say = JSON.parse(call("getAttribute", "data-postern"));
      this.notice = call("querySelector", ".postern-notice");
      this.button = call("querySelector", "button[type=submit]");
      this.progress = call("querySelector", "progress");
      this.fields = [...call("querySelectorAll", "[data-field]")];
      this.label = this.button.textContent;
      this.key = call("querySelector", "[name=_key]")?.value ?? newKey();
      this.busy = false;
      call("setAttribute", "novalidate", "");
      call("addEventListener", "submit", (event) => {
        event.preventDefault();
        if (!this.busy) this.submit();
      });
      call(
        "addEventListener",
        "input",
        ({ target }) => this.mark(target.closest("[data-field]"), ""),
      );
    }

    async submit() {
      const problems = this.checkFiles();
      // Browsers send a half-typed date or number as a blank.
      for (const input of this.call("querySelectorAll", "[data-unfinished]")) {
        if (input.validity.badInput) problems.set(input.name, input.dataset.unfinished);
      }
      if (problems.size > 0) return this.refuse("", problems);
      this.setBusy(true);
      const { status, body } = await this.send();
      if (status === 200 || status === 201) return this.confirm(body.receipt);
      this.setBusy(false);
      const fields = Object.entries(body.error?.fields ?? {});
      const explained = [403, 404, 422, 429].includes(status) && body.error?.message;
      const message = explained || (status === 413 ? this.say.tooLarge : this.say.failed);
      this.refuse(message, new Map(fields.map(([name, error]) => [name, error.message])));
    }

    /** Repeats under the same key, so a post whose answer was lost is not stored twice. */
    async send() {
      const data = new FormData(this.form);
      const hasFiles = [...data.values()].some((value) => value.size > 0);
      for (let attempt = 0;; attempt++) {
        // Without a proof the post is held for review, which is better than not sending it.
        if (this.call("hasAttribute", "data-proof") && !data.get("altcha")) {
          data.set("altcha", await proveWork(this.url).catch(() => ""));
        }
        data.set("_key", this.key);
        const answer = await post(this.url, data, hasFiles && ((part) => this.showProgress(part)));
        const transient = answer.status === 0 || answer.status >= 500;
        if (attempt === RETRY_WAITS_MS.length || !(transient || answer.status === 409)) {
          return answer;
        }
        // The key belongs to an earlier version, and the visitor means this one as well.
        if (answer.status === 409) this.key = newKey();
        else await wait(RETRY_WAITS_MS[attempt]);
      }
    }

    /** Spares the visitor an upload that is sure to be refused. */
    checkFiles() {
      const problems = new Map();
      let room = Number(this.call("getAttribute", "data-max-bytes"));
      for (const { name, files, dataset } of this.call("querySelectorAll", "input[type=file]")) {
        const large = [...files].find(({ size }) => size > Number(dataset.maxBytes));
        for (const { size } of files) room -= size;
        if (files.length > Number(dataset.maxFiles)) problems.set(name, dataset.tooMany);
        else if (large) problems.set(name, dataset.tooLarge.replace("{name}", () => large.name));
        else if (room < 0 && files.length > 0 && problems.size === 0) {
          problems.set(name, this.say.filesTooLarge);
        }
      }
      return problems;
    }

    refuse(message, problems) {
      let first;
      for (const field of this.fields) {
        const problem = problems.get(field.dataset.field) ?? "";
        problems.delete(field.dataset.field);
        this.mark(field, problem);
        if (problem) first ??= field.querySelector("input, select, textarea");
      }
      const lines = [message, ...problems.values()].filter(Boolean);
      this.notice.replaceChildren(
        ...lines.map((textContent) => Object.assign(document.createElement("p"), { textContent })),
      );
      this.notice.hidden = lines.length === 0;
      (first ?? this.notice).focus();
    }

    mark(field, problem) {
      if (!field) return;
      Object.assign(field.querySelector(".postern-error"), {
        textContent: problem,
        hidden: !problem,
      });
      for (const control of field.querySelectorAll("input, select, textarea")) {
        control.ariaInvalid = problem ? "true" : null;
      }
    }

    setBusy(busy) {
      this.busy = busy;
      this.call("setAttribute", "aria-busy", busy);
      this.button.ariaDisabled = busy;
      this.button.textContent = busy ? this.say.sending : this.label;
      this.progress.hidden = true;
    }

    showProgress(part) {
      const percent = Math.floor(part * 100);
      Object.assign(this.progress, { value: percent, hidden: false });
      this.button.textContent = part < 1
        ? this.say.uploading.replace("{percent}", percent)
        : this.say.sending;
    }

    confirm(receipt) {
      const redirect = this.call("getAttribute", "data-redirect");
      if (redirect) {
        // Back returns to this very page, which must not look busy.
        addEventListener("pagehide", () => this.setBusy(false), { once: true });
        return location.assign(redirect);
      }
      const received = this.call("querySelector", "template").content.firstElementChild;
      received.querySelector("code").textContent = receipt;
      this.call("replaceWith", received);
      received.focus();
    }
  }

  /** Many dark sites declare no colour scheme, which leaves a date's icon black on black. */
  function hasLightText(element) {
    // Mixing turns every notation of a colour into color(srgb red green blue).
    const { color } = getComputedStyle(element);
    element.style.outlineColor = `color-mix(in srgb, ${color}, ${color})`;
    const [red, green, blue] = getComputedStyle(element).outlineColor.match(/[\d.]+/g).map(Number);
    return red + green + blue > 1.65;
  }

  async function draw() {
    const url = new URL(tag.dataset.form, tag.src);
    if (tag.dataset.locale) url.searchParams.set("locale", tag.dataset.locale);
    const holder = document.createElement("div");
    tag.after(holder);
    const href = new URL("form.css", tag.src);
    const link = Object.assign(document.createElement("link"), { rel: "stylesheet", href });
    const styled = new Promise((resolve) => link.onload = link.onerror = resolve);
    document.head.append(link);
    const embedUrl = new URL(url);
    embedUrl.searchParams.set("embed", "1");
    try {
      const markup = await (await fetch(embedUrl)).text();
      await styled;
      holder.style.colorScheme = hasLightText(holder) ? "dark" : "light";
      holder.innerHTML = markup;
    } catch {
      // The hosted form may still work for this visitor.
      holder.append(Object.assign(document.createElement("a"), { href: url, textContent: url }));
    }
    for (const form of holder.querySelectorAll("form")) new EnhancedForm(form, url);
  }

  if (tag.dataset.form) return draw();
  for (const form of document.querySelectorAll("form[data-postern]")) {
    new EnhancedForm(form, location.href);
  }
})();
