import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { eventually } from "../../support/eventually.ts";
import { FORM_SECRET, multipart, SITE, SUBMISSIONS } from "../../support/forms.ts";
import { Receiver } from "../../support/receiver.ts";
import { scratchFolder, ServiceProcess } from "../../support/service_process.ts";
import { MAIL_FROM, smtpServer } from "../../support/smtp_server.ts";
import { CV_FIELDS, hook, INBOX, post } from "./support.ts";

const PRIVATE = {
  name: "ข้อความลับ private-name",
  email: "private-visitor@example.com",
  fileName: "private-file-name.txt",
  fileText: "private file text",
  key: "private-idempotency-key",
  address: "198.51.100.77",
  token: "private-url-token",
  password: "private-smtp-password",
  secret: FORM_SECRET,
  inbox: INBOX.address,
};

/** Those of `words` that are in a file under `folder`, in a file's name or in `log`. */
function found(words: string[], folder: string, log: string) {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile()).map(({ parentPath, name }) => join(parentPath, name));
  const places = [Buffer.from(log + files.join()), ...files.map((path) => readFileSync(path))];
  return words.filter((word) =>
    (["utf8", "utf16le"] as const).some((encoding) =>
      places.some((bytes) => bytes.includes(Buffer.from(word, encoding)))
    )
  );
}

Deno.test("no value or secret is in the data folder or the log, before or after erasure", async () => {
  await using receiver = new Receiver(({ text }) => new Response(text, { status: 500 }));
  await using smtp = await smtpServer({ password: PRIVATE.password });
  using folder = scratchFolder();
  await using service = new ServiceProcess(folder.path, {
    MAIL_FROM,
    SMTP_URL: `smtp://forms:${PRIVATE.password}@127.0.0.1:${smtp.port}`,
    POSTERN_ALLOW_NETWORKS: "127.0.0.0/8",
  });
  const { url, api } = await service.ready();
  const page = `${SITE}/pages/contact/en`;
  const title = "ชื่อหน้าสาธารณะ";
  const fields = [...CV_FIELDS, { name: "email", label: "Email", type: "email" }];
  await api.ok("PUT", page, {
    title,
    sections: [{ id: "main", fields, consent: { label: "OK" } }],
  });
  await api.ok("POST", `${page}/publish`);
  await api.ok("PUT", `${SITE}/form-settings`, {
    accepting: true,
    destinations: [INBOX, hook({ url: `${receiver.url}/?token=${PRIVATE.token}` })],
    forms: [{
      page: "contact",
      section: "main",
      acknowledgement: { enabled: true, field: "email" },
    }],
  });
  const { name, email, key } = PRIVATE;
  const cv = new File([PRIVATE.fileText], PRIVATE.fileName);
  const receipt = await post({ url }, multipart({ name, email, cv, _key: key, _consent: "on" }), {
    from: PRIVATE.address,
  });
  await smtp.waitFor(2);
  await eventually(() => service.output.includes("HTTP 500"));

  // What is not private is found, which shows that the search works.
  const words = [receipt, title, ...Object.values(PRIVATE), ...name.split(" ")];
  assert.deepEqual(found(words, folder.path, service.output), [receipt, title]);
  await api.ok("DELETE", `${SUBMISSIONS}/${receipt}/values`);
  await service.stop();
  assert.deepEqual(found(words, folder.path, service.output), [receipt, title]);
});
