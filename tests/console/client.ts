import assert from "node:assert/strict";
import { replyOf } from "../support/api.ts";
import type { TestApp } from "../support/app.ts";

export const PASSWORD = "a long enough password";
export const OWNER = "owner@example.com";
export const BASE = "/admin/1/default";

type Fields = Record<string, string>;

/** As much of a browser as the console needs. It never expires a cookie, so the service must. */
export class Client {
  readonly cookies = new Map<string, string>();

  constructor(private readonly app: { url: string }, private readonly headers: Fields = {}) {}

  /** A second holder of the same cookies. */
  copy(headers?: Fields) {
    const copy = new Client(this.app, headers);
    for (const [name, value] of this.cookies) copy.cookies.set(name, value);
    return copy;
  }

  get = (path: string) => this.request("GET", path);
  post = (path: string, fields: Fields = {}) => this.request("POST", path, fields);

  async request(method: string, path: string, fields: Fields = {}) {
    const cookie = [...this.cookies].map((pair) => pair.join("=")).join("; ");
    const response = await fetch(this.app.url + path, {
      method,
      redirect: "manual",
      body: method === "POST" ? new URLSearchParams(fields) : undefined,
      headers: { cookie, origin: this.app.url, ...this.headers },
    });
    for (const line of response.headers.getSetCookie()) {
      const [, name, value] = /^(\w+)=([^;]*)/.exec(line)!;
      if (value) this.cookies.set(name!, value);
      else this.cookies.delete(name!);
    }
    return await replyOf(response);
  }

  /** Posts, and gives the text of the page that follows. */
  async submit(path: string, fields?: Fields) {
    const reply = await this.post(path, fields);
    assert.equal(reply.status, 303, reply.text);
    return (await this.get(reply.headers.get("location")!)).text;
  }

  signIn(email = OWNER, password = PASSWORD) {
    return this.post("/admin/sign-in", { email, password });
  }

  async isSignedIn() {
    const { headers } = await this.get("/admin");
    return !headers.get("location")!.includes("/sign-in");
  }

  /** The path of a new invitation. */
  async invite(email: string, access: Fields, base = "/admin/1/-") {
    return joinPath(await this.submit(`${base}/settings/accounts`, { email, ...access }));
  }

  /** Someone whom this client has invited, signed in. */
  async newMember(email: string, access: Fields, base?: string) {
    return await join(this.app, await this.invite(email, access, base), email);
  }
}

export function joinPath(text: string) {
  return /\/admin\/join\?token=[\w.-]+/.exec(text)![0];
}

export async function join(app: { url: string }, path: string, email: string) {
  const client = new Client(app);
  const reply = await client.post(path, { email, password: PASSWORD });
  assert.equal(reply.status, 303, reply.text);
  return client;
}

export function ownerOf(app: TestApp) {
  return join(app, joinPath(app.service.setupLink!), OWNER);
}

/** The console's address for an account of organisation 1. */
export async function accountPath(app: TestApp, email: string) {
  const { value } = await app.kv.get<[number, string]>(["account_by_email", email]);
  return `/admin/1/-/settings/accounts/${value![1]}`;
}
