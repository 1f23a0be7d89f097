// A response is stored so that a repeat of its `Idempotency-Key` gets the same one. Receivers'
// answers must stay erasable, so they are stripped from that copy, and a repeat reads them from the
// delivery's record.
import type { DeliveryView } from "../tracing/schemas.ts";

export function stripAnswers(delivery: DeliveryView): DeliveryView {
  const attempts = delivery.attempts.map((each) => ({ ...each, location: null, response: null }));
  return { ...delivery, attempts };
}

export function restoreAnswers(stripped: DeliveryView, current: DeliveryView): DeliveryView {
  // A view lists only the latest attempts, so the same attempt may now have a lower index.
  const dropped = (view: DeliveryView): number => view.attempt_count - view.attempts.length;
  const attempts = stripped.attempts.map((attempt, index) => {
    const { location = null, response = null, erased } =
      current.attempts[index + dropped(stripped) - dropped(current)] ?? {};
    return { ...attempt, location, response, erased };
  });
  return { ...stripped, attempts };
}
