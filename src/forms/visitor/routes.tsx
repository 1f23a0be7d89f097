import { cors } from "@hono/hono/cors";
import { ApiError } from "../../platform/errors.ts";
import { serveAsset } from "../../platform/http/assets.ts";
import { clientOf, type TrustedProxies } from "../../platform/http/client_address.ts";
import { type Html, htmlResponse } from "../../platform/http/html.ts";
import {
  errorResponse,
  type HttpApp,
  type HttpContext,
  toApiError,
} from "../../platform/http/server.ts";
import { idempotencyKeyOf } from "../../platform/http/validation.ts";
import { randomToken } from "../../platform/ids.ts";
import type { Platform } from "../../platform/platform.ts";
import { type Form, type FormAddress, normalLocale, slug } from "../definitions/page.ts";
import { liveForm } from "../definitions/page_store.ts";
import type { Site, Sites } from "../definitions/sites.ts";
import { formNotFound, type Intake, isAccepting, type Taken } from "../intake/intake.ts";
import { MemoryBudget } from "../intake/memory_budget.ts";
import { Post } from "../intake/post.ts";
import { newChallenge } from "../intake/proof_of_work.ts";
import { hasJsonBody, readPost } from "../intake/read_post.ts";
import { messagesFor } from "../messages.ts";
import { readSettings } from "../settings/settings.ts";
import script from "./assets/form.js" with { type: "text" };
import styles from "./assets/form.css" with { type: "text" };
import {
  Confirmation,
  Embedded,
  type FormProps,
  Unavailable,
  VisitorForm,
  VisitorPage,
} from "./form.tsx";
import { allowedNext, allowsOrigin, onPostingSite } from "./origins.ts";

const PATH = "/v1/interactions/:site/:page/:section";

const PAGE_HEADERS = {
  // A page holds its visitor's own key.
  "cache-control": "no-store",
  // Under `no-referrer`, browsers send `Origin: null` with a post.
  "referrer-policy": "strict-origin-when-cross-origin",
  "content-security-policy":
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src data:; connect-src 'self'; base-uri 'none'",
  "x-content-type-options": "nosniff",
};

interface Parts extends Platform {
  sites: Sites;
  intake: Intake;
  trustedProxies: TrustedProxies;
  publicUrl: string;
}

/** The routes that need no key. Everything lies under one path, which a site can proxy. */
export function mountVisitorRoutes(app: HttpApp, parts: Parts): void {
  serveAsset(app, "/v1/interactions/form.js", script);
  serveAsset(app, "/v1/interactions/form.css", styles);
  const budget = new MemoryBudget();
  app.on(["GET", "POST", "OPTIONS"], PATH, (c) => new Visit(parts, budget, c).answer());
}

/** One request of a visitor's. It gathers what it learns, so that a refusal can show all of it. */
class Visit {
  readonly #post = new Post();
  readonly #headers: Headers;
  #address: FormAddress;
  #site: Site | null = null;
  #originAllowed = true;

  constructor(
    private readonly parts: Parts,
    private readonly budget: MemoryBudget,
    private readonly c: HttpContext,
  ) {
    const { site = "", page = "", section = "" } = c.req.param() as Record<string, string>;
    this.#address = {
      site,
      page,
      section,
      locale: normalLocale(c.req.query("locale") ?? "") ?? "en",
    };
    this.#headers = c.req.raw.headers;
  }

  async answer(): Promise<Response> {
    const { c } = this;
    const response = await this.#respond().catch((error) => this.#refuse(error));
    c.res = response;
    const type = response.headers.get("content-type");
    await cors({
      origin: (origin) => this.#originAllowed ? origin : null,
      allowMethods: ["GET", "POST"],
      exposeHeaders: ["Retry-After"],
      maxAge: 600,
    })(c, () => Promise.resolve());
    // The middleware takes the type off any answer to OPTIONS, but a refusal has a body.
    if (type) c.res.headers.set("content-type", type);
    return c.res;
  }

  async #respond(): Promise<Response> {
    const site = await this.#findSite();
    this.#originAllowed = allowsOrigin(site, this.#headers, new URL(this.parts.publicUrl).origin);
    if (!this.#originAllowed) {
      throw new ApiError(403, "forms.origin_not_allowed", this.#say.wrongOrigin);
    }
    if (this.c.req.method === "OPTIONS") return new Response(null, { status: 204 });
    return this.c.req.method === "POST" ? await this.#submit() : await this.#show(site);
  }

  async #findSite(): Promise<Site> {
    const { site, page, section } = this.#address;
    const named = [site, page, section].every((id) => slug.safeParse(id).success);
    this.#site = named ? await this.parts.sites.find(site) : null;
    const asked = this.c.req.query("locale");
    const locale = asked ? normalLocale(asked) : this.#site?.defaultLocale;
    if (!this.#site || !locale) throw formNotFound(this.#address.locale);
    this.#address = { ...this.#address, locale };
    return this.#site;
  }

  async #show(site: Site): Promise<Response> {
    const { locale } = this.#address;
    const [form, settings] = await Promise.all([this.#form(), readSettings(this.parts, site.id)]);
    const receipt = this.c.req.query("received");
    if (receipt !== undefined) {
      const shown = /^sub_[0-9a-f]{32}$/.test(receipt) ? receipt : null;
      const confirmation = (
        <Confirmation locale={locale} text={form?.definition.confirmation} receipt={shown} />
      );
      return this.#page(200, form?.title ?? site.name, confirmation);
    }
    if (form === null) throw formNotFound(locale);
    if (form.definition.proof_of_work && this.c.req.query("challenge") !== undefined) {
      return Response.json(await newChallenge(this.parts, form), { headers: PAGE_HEADERS });
    }
    if (!isAccepting(site, settings)) {
      return this.#page(200, form.title, <Unavailable message={this.#say.notAccepting} />);
    }
    return this.#formPage(200, { form, idempotencyKey: this.#isEmbedded ? null : randomToken() });
  }

  async #submit(): Promise<Response> {
    const { c, parts } = this;
    using share = this.budget.open();
    await readPost(c.req.raw, this.#post, share, parts.clock);
    const taken = await parts.intake.submit(this.#address, this.#post, {
      key: idempotencyKeyOf(this.#headers) ?? this.#post.control("_key"),
      client: clientOf(c.env.remoteAddr, this.#headers, parts.trustedProxies),
    });
    return this.#wantsJson
      ? Response.json({ receipt: taken.receipt }, { status: taken.repeated ? 200 : 201 })
      : await this.#redirect(taken);
  }

  async #redirect({ receipt }: Taken): Promise<Response> {
    // The post is stored, and a failure to read the form must not suggest otherwise.
    const redirect = this.#next ??
      (await this.#form().catch(() => null))?.definition.redirect;
    const location = redirect
      ? onPostingSite(redirect, this.#headers).replace(/[^!-~]+/gu, encodeURIComponent)
      : `${this.#action}&received=${receipt}`;
    return new Response(null, { status: 303, headers: { ...PAGE_HEADERS, location } });
  }

  async #refuse(cause: unknown): Promise<Response> {
    const error = toApiError(cause, this.c.get("requestId"), this.parts.log);
    if (this.#wantsJson) return errorResponse(error);
    const notice = this.#noticeFor(error);
    const mayRetry = this.c.req.method === "POST" && this.#originAllowed;
    const form = mayRetry && this.#site ? await this.#form().catch(() => null) : null;
    // The same key makes a retry safe after a failure whose outcome is unknown.
    const idempotencyKey = error.status === 409
      ? randomToken()
      : this.#post.control("_key") ?? randomToken();
    const response = form
      ? await this.#formPage(error.status, {
        form,
        idempotencyKey,
        notice,
        post: this.#post,
        next: this.#next,
        errors: error.fields,
      })
      : await this.#page(
        error.status,
        this.#say.unavailableTitle,
        <Unavailable message={notice} />,
      );
    if (error.retryAfterSeconds) {
      response.headers.set("retry-after", String(error.retryAfterSeconds));
    }
    return response;
  }

  /** The API's own wording is for programmers, and only in English. */
  #noticeFor({ status, message }: ApiError): string {
    const say = this.#say;
    if (status === 400) return `${say.unreadable} (${message})`;
    if (status === 409) return say.changedSinceSent;
    if (status === 413) return say.tooLarge;
    return status >= 500 ? say.failed : message;
  }

  #formPage(status: number, props: Omit<FormProps, "action">): Promise<Response> {
    return this.#page(status, props.form.title, <VisitorForm {...props} action={this.#action} />);
  }

  #page(status: number, title: string, content: Html): Promise<Response> {
    const { locale } = this.#address;
    const page = this.#isEmbedded
      ? <Embedded locale={locale}>{content}</Embedded>
      : <VisitorPage locale={locale} title={title}>{content}</VisitorPage>;
    return htmlResponse(page, status, PAGE_HEADERS);
  }

  #form(): Promise<Form | null> {
    return liveForm(this.parts.store, this.#address);
  }

  get #say(): ReturnType<typeof messagesFor> {
    return messagesFor(this.#address.locale);
  }

  get #next(): string | null {
    return allowedNext(this.#site!, this.#post.control("_next"), this.#headers);
  }

  get #action(): string {
    return `${this.#address.section}?locale=${this.#address.locale}`;
  }

  get #isEmbedded(): boolean {
    return this.c.req.query("embed") !== undefined;
  }

  get #wantsJson(): boolean {
    return hasJsonBody(this.#headers) ||
      /\bapplication\/json\b/i.test(this.#headers.get("accept") ?? "");
  }
}
