// The response that is kept for a repeated `Idempotency-Key` leaves out what receivers answered,
// because that must go when an event's data is erased. A repeat reads it again.
import type { DeliveryView } from "../tracing/schemas.ts";

export function stripAnswers(delivery: DeliveryView): DeliveryView {
  const attempts = delivery.attempts.map((each) => ({ ...each, location: null, response: null }));
  return { ...delivery, attempts };
}

export function restoreAnswers(stripped: DeliveryView, now: DeliveryView): DeliveryView {
  // Only the latest attempts are listed, so the list may have moved on since.
  const dropped = (view: DeliveryView): number => view.attempt_count - view.attempts.length;
  const attempts = stripped.attempts.map((attempt, index) => {
    const { location = null, response = null, erased } =
      now.attempts[index + dropped(stripped) - dropped(now)] ?? {};
    return { ...attempt, location, response, erased };
  });
  return { ...stripped, attempts };
}
