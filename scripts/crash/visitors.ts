import { setTimeout as sleep } from "node:timers/promises";
import type { Channel, Submission } from "./checker/history.ts";
import { digestOf, type Random } from "./random.ts";
import { jsonOf, type Stage } from "./stage.ts";

const SITE = "/v1/sites/default";
export const SUBMISSIONS = `${SITE}/submissions`;
const VISITORS = 3;

export interface ApiSubmission {
  values: { message: string } | null;
  attachments: { files?: { id: string; name: string }[] } | null;
  deliveries: { id: string; channel: Channel; status: string }[];
}

export async function openForm(stage: Stage, webhookUrl: string): Promise<void> {
  const page = `${SITE}/pages/crash/en`;
  const fields = [
    { name: "message", label: "Message", type: "text" },
    { name: "files", label: "Files", type: "file", max_files: 3 },
  ];
  const destinations = [
    { channel: "email", address: "team@example.com" },
    { channel: "webhook", url: webhookUrl, secret: crypto.randomUUID() },
  ];
  const draft = { title: "Crash", sections: [{ id: "form", fields }] };
  await stage.insist(page, stage.asOwner("PUT", draft), [200, 201]);
  await stage.insist(`${page}/publish`, stage.asOwner("POST"));
  await stage.insist(
    `${SITE}/form-settings`,
    stage.asOwner("PUT", { accepting: true, destinations }),
  );
}

export function startVisitors(stage: Stage): Promise<void>[] {
  const visitors = Array.from({ length: VISITORS }, async (_, visitor) => {
    const random = stage.random(`visitor-${visitor}`);
    for (let count = 0; stage.writing && !stage.over; count++) {
      await sleep(random.between(0, 150));
      // A client of its own each time, named as a proxy would, keeps clear of the quota.
      const client = `2001:db8:${visitor}:${(count % 0x10000).toString(16)}::1`;
      await submit(stage, random, `visitor-${visitor}-${count}`, client);
    }
  });
  return [...visitors, keepErasing(stage)];
}

/** Asks for a delivery to go now, and tells whether a claim stood in the way. */
export async function retryIsBlocked(stage: Stage, receipt: string, id: string): Promise<boolean> {
  const path = `${SUBMISSIONS}/${receipt}/deliveries/${id}/retry`;
  const answer = await stage.insist(path, stage.asOwner("POST"), [202, 409]);
  return answer.status === 409 &&
    jsonOf<{ error: { code: string } }>(answer).error.code === "delivery_in_progress";
}

async function submit(stage: Stage, random: Random, key: string, client: string): Promise<void> {
  const message = `${key}-${random.text(20)}`;
  const body = new FormData();
  body.set("message", message);
  const files = Array.from({ length: random.between(0, 3) }, (_, at) => {
    const name = `${key}-${at}.txt`;
    const content = `Notes\n${random.text(random.between(10, random.pick([2_000, 200_000])))}`;
    body.append("files", new File([content], name));
    return { name, digest: digestOf(content) };
  });
  const headers = { accept: "application/json", "idempotency-key": key, "x-forwarded-for": client };
  const post = async (): Promise<string> => {
    const path = "/v1/interactions/default/crash/form";
    const answer = await stage.insist(path, { method: "POST", body, headers }, [200, 201]);
    return jsonOf<{ receipt: string }>(answer).receipt;
  };
  const receipts = [await post()];
  stage.history.submissions.push({
    key,
    message,
    files,
    receipts,
    erasedAt: null,
    unclaimedAt: {},
  });
  if (random.chance(0.1)) receipts.push(await post());
}

/** Picks what is likely to have a send ahead of it: the newest, and those that just failed. */
async function keepErasing(stage: Stage): Promise<void> {
  const random = stage.random("owner");
  const { submissions, formSends } = stage.history;
  while (stage.writing && !stage.over) {
    await sleep(random.between(0, 400));
    await stage.waitFor(() => stage.open, Infinity);
    const failed = formSends.findLast(({ reply }) => reply !== "accept")?.receipt;
    const submission = random.chance(0.5)
      ? submissions.at(-1)
      : submissions.findLast(({ receipts }) => receipts[0] === failed);
    if (submission?.erasedAt === null) await erase(stage, submission);
  }
}

/** Then tries to have it sent all the same. */
async function erase(stage: Stage, submission: Submission): Promise<void> {
  const receipt = submission.receipts[0]!;
  await stage.insist(`${SUBMISSIONS}/${receipt}/values`, stage.asOwner("DELETE"), [204]);
  submission.erasedAt = performance.now();
  const { deliveries } = await stage.read<ApiSubmission>(`${SUBMISSIONS}/${receipt}`);
  for (const { id, channel } of deliveries) {
    if (await retryIsBlocked(stage, receipt, id)) continue;
    submission.unclaimedAt[channel] = performance.now();
  }
}
