import type { Child } from "@hono/hono/jsx";
import { readableSize } from "../../platform/bytes.ts";
import type { FieldErrors } from "../../platform/errors.ts";
import type { Html } from "../../platform/http/html.ts";
import { MAX_TOTAL_BYTES } from "../attachments/formats.ts";
import type { Field, Form, Section } from "../definitions/page.ts";
import type { Post } from "../intake/post.ts";
import { messagesFor } from "../messages.ts";
import { FormField } from "./field.tsx";

export interface FormProps {
  form: Form;
  /** Relative to the page. */
  action: string;
  /** Null in markup that more than one visitor may get. */
  idempotencyKey: string | null;
  /** A post that was refused, to be given back. */
  post?: Post;
  /** Its `_next`, once that is known to be allowed. */
  next?: string | null;
  notice?: string;
  errors?: FieldErrors;
  busy?: boolean;
}

export function VisitorForm(
  { form, action, idempotencyKey, post, next, notice, errors = {}, busy }: FormProps,
): Html {
  const { definition } = form;
  const say = messagesFor(form.locale);
  const fields = [...definition.fields, ...consentField(definition)];
  const errorOf = new Map(Object.entries(errors).map(([name, { message }]) => [name, message]));
  const strays = [...errorOf].filter(([name]) => !fields.some((field) => field.name === name));
  const firstRefused = post && fields.find(({ name }) => errorOf.has(name));
  const typed = (name: string): string[] =>
    name === "_consent" ? [String(post?.consent ?? false)] : post?.values.get(name) ?? [];
  const { sending, uploading, failed, tooLarge } = say;
  const filesTooLarge = say.filesTooLargeInAll(readableSize(MAX_TOTAL_BYTES));
  return (
    <form
      method="post"
      action={action}
      enctype={fields.some(({ type }) => type === "file") ? "multipart/form-data" : undefined}
      accept-charset="utf-8"
      aria-busy={busy ? "true" : undefined}
      data-postern={JSON.stringify({ sending, uploading, failed, tooLarge, filesTooLarge })}
      data-max-bytes={MAX_TOTAL_BYTES}
      data-proof={definition.proof_of_work ? "" : undefined}
      data-redirect={next ?? definition.redirect ?? undefined}
    >
      <div class="postern-notice" role="alert" tabindex={-1} hidden={!notice}>
        {notice && <p>{notice}</p>}
        {strays.map(([, message]) => <p>{message}</p>)}
        {post && post.files.size > 0 && <p>{say.chooseFilesAgain}</p>}
      </div>
      {idempotencyKey && <input type="hidden" name="_key" value={idempotencyKey} />}
      {next && <input type="hidden" name="_next" value={next} />}
      {/* A trap for bots. Browsers do not fill in what they do not draw. */}
      <div hidden>
        <input type="text" name="_gotcha" tabindex={-1} autocomplete="off" />
      </div>
      {fields.map((field, index) => (
        <FormField
          field={field}
          id={`postern-${form.site}-${form.page}-${form.section}-${form.locale}-${index}`}
          typed={typed(field.name)}
          error={errorOf.get(field.name) ??
            (post?.files.has(field.name) ? say.chooseFilesAgain : undefined)}
          focused={field === firstRefused}
          say={say}
        />
      ))}
      <div class="postern-actions">
        <button type="submit" aria-disabled={busy ? "true" : undefined}>
          {busy ? say.sending : definition.submit_label || say.submit}
        </button>
        <progress max={100} aria-label={say.sending} hidden />
      </div>
      <template>
        <Confirmation locale={form.locale} text={definition.confirmation} receipt="" />
      </template>
    </form>
  );
}

function consentField({ consent }: Section): Field[] {
  return consent ? [{ ...consent, name: "_consent", type: "checkbox" }] : [];
}

export function Confirmation(
  { locale, text, receipt }: { locale: string; text?: string | null; receipt: string | null },
): Html {
  const say = messagesFor(locale);
  return (
    <div class="postern-received" role="status" tabindex={-1}>
      <h2>{say.receivedTitle}</h2>
      <p class="postern-confirmation">{text || say.received}</p>
      {receipt !== null && (
        <p class="postern-help">
          {say.reference}: <code>{receipt}</code>
        </p>
      )}
    </div>
  );
}

export function Unavailable({ message }: { message: string }): Html {
  return <p class="postern-closed">{message}</p>;
}

/** What the script tag puts into another site's page. */
export function Embedded({ locale, children }: { locale: string; children: Child }): Html {
  return <div class="postern" lang={locale}>{children}</div>;
}

export interface PageProps {
  locale: string;
  title: string;
  /** The way from this page to `/v1/interactions`. */
  assets?: string;
  scripted?: boolean;
  children: Child;
}

export function VisitorPage(
  { locale, title, assets = "../..", scripted = true, children }: PageProps,
): Html {
  return (
    <html lang={locale}>
      <head>
        <meta charset="utf-8" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <title>{title}</title>
        <link rel="icon" href="data:," />
        <link rel="stylesheet" href={`${assets}/form.css`} />
        {scripted && <script src={`${assets}/form.js`} defer />}
      </head>
      <body class="postern-page">
        <main class="postern">
          <h1>{title}</h1>
          {children}
        </main>
      </body>
    </html>
  );
}
