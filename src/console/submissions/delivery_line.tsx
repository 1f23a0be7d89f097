import type { FormDeliveryView, ReceiptView } from "../../forms/submissions/views.ts";
import type { Html } from "../../platform/http/html.ts";
import { type Failure, FAILURES } from "../../platform/outbound/failures.ts";
import { Badge, Time, type Tone } from "../ui/blocks.tsx";
import { Action } from "../ui/controls.tsx";
import type { Visit } from "../visit.tsx";
import { adviceFor } from "../webhooks/wording.ts";

const STANDINGS: Record<FormDeliveryView["status"], [Tone, string]> = {
  pending: ["plain", "Pending"],
  retrying: ["warn", "Will retry"],
  delivered: ["good", "Delivered"],
  undelivered: ["bad", "Undelivered"],
};

const ADVICE: Record<string, string> = {
  "mail not set up": "Ask the operator to set up mail, then send it again.",
  "destination paused": "Switch the destination on, then send it again.",
  "destination removed": "It cannot go there any more. The values are still kept here.",
  "acknowledgement off": "Switch the acknowledgement on, then send it again.",
  "daily limit": "This address has had three today. Send it again tomorrow.",
};

const HOLDS: Record<NonNullable<ReceiptView["held"]>, string> = {
  honeypot: "It filled in a field that people cannot see, as bots do.",
  no_proof_of_work: "It came without a proof of work: a bot, or a visitor without JavaScript.",
};

function adviceOn({ channel, detail }: FormDeliveryView): string | undefined {
  if (detail === null || ADVICE[detail]) return ADVICE[detail ?? ""];
  if (channel === "email") {
    return "The mail provider did not take it. Check the address, and have the operator check the mail settings.";
  }
  const failure = (Object.keys(FAILURES) as Failure[]).find((name) => FAILURES[name] === detail);
  return adviceFor(failure ?? Number(detail.replace("HTTP ", "")));
}

interface Props {
  visit: Visit;
  receipt: ReceiptView;
  /** The element to draw again after "Send again". */
  swap: string;
}

export function DeliveryLines({ visit, receipt, swap }: Props): Html {
  if (receipt.held) {
    return (
      <ul class="lines">
        <li>
          <span>
            <Badge tone="warn">Held</Badge>
          </span>
          <div>{HOLDS[receipt.held]}</div>
          {!receipt.erased && (
            <Action
              action={visit.link(`/submissions/${receipt.id}/release`)}
              swap={swap}
              look="small"
            >
              Not spam
            </Action>
          )}
        </li>
      </ul>
    );
  }
  if (receipt.deliveries.length === 0) {
    return <p class="muted">No destination was set, so it was only kept.</p>;
  }
  return (
    <ul class="lines">
      {receipt.deliveries.map((delivery) => {
        const { id, channel, acknowledgement, target, status, detail, next_attempt_at } = delivery;
        const [tone, label] = STANDINGS[status];
        const failed = status === "retrying" || status === "undelivered";
        return (
          <li>
            <span>
              <Badge tone={tone}>{label}</Badge>
            </span>
            <div>
              <span class="muted">
                {acknowledgement ? "Acknowledgement" : channel === "email" ? "Email" : "Webhook"}
              </span>{" "}
              {target} {detail && <span class="muted detail">· {detail}</span>}
              {failed && detail && (
                <p class="hint">
                  {adviceOn(delivery)}
                  {next_attempt_at && (
                    <>
                      {" Next attempt: "}
                      <Time at={next_attempt_at} />.
                    </>
                  )}
                </p>
              )}
            </div>
            {failed && (
              <Action
                action={visit.link(`/submissions/${receipt.id}/deliveries/${id}/retry`)}
                swap={swap}
                look="small"
              >
                Send again
              </Action>
            )}
          </li>
        );
      })}
    </ul>
  );
}
