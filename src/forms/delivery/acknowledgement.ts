import { DAY } from "../../platform/clock.ts";
import type { Platform } from "../../platform/platform.ts";
import { Allowance } from "../../platform/store/allowance.ts";
import type { ReadingTransaction } from "../../platform/store/store.ts";
import { messagesFor } from "../messages.ts";
import type { Acknowledgement, MailText } from "../settings/settings.ts";

export const DAILY_LIMIT = "daily limit";

const allowance = new Allowance("acknowledgements", 3, DAY);

/** Anyone can type a stranger's address, so each gets only so many. Counts one if it may. */
export async function mayAcknowledge(
  { sealer, clock }: Pick<Platform, "sealer" | "clock">,
  transaction: ReadingTransaction,
  site: string,
  address: string,
): Promise<boolean> {
  // Every +tag reaches the same inbox.
  const inbox = address.replace(/\+[^@]*@/, "@");
  return await allowance.take(transaction, sealer.keyedHash("inbox", site, inbox), clock.now()) ===
    0;
}

/** The locale's own text, then its language's, then the general one, then the built-in. */
export function acknowledgementText(saved: Acknowledgement, locale: string): Required<MailText> {
  const builtIn = messagesFor(locale).acknowledgement;
  const choices = [saved.locales[locale], saved.locales[locale.split("-")[0]!], saved];
  const choose = (part: keyof MailText): string =>
    choices.find((text) => text?.[part])?.[part] ?? builtIn[part];
  return { subject: choose("subject"), template: choose("template") };
}
