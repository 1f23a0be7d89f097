import { exampleObject } from "../../events/catalog/example.ts";
import type { EventType } from "../../events/catalog/event_type.ts";
import { OperatorError } from "../../platform/errors.ts";
import type { Page } from "../../platform/http/paging.ts";
import { ApiClient, CLIENT_OPTIONS } from "../api_client.ts";
import type { Command } from "../command.ts";

export const publishCommand: Command = {
  name: "publish",
  operands: ["TYPE"],
  summary: "Publish a type's example as a real event, which its webhooks get too.",
  options: CLIENT_OPTIONS,
  async run({ operands: [name], options }): Promise<void> {
    const api = new ApiClient(options);
    let type: EventType | undefined;
    for (let after: string | null = ""; type === undefined && after !== null;) {
      const page: Page<EventType> = await api.call(
        `/v1/webhooks/catalog?limit=1000&after=${after}`,
      );
      type = page.data.find(({ type }) => type === name);
      after = page.has_more ? page.next_cursor : null;
    }
    if (type === undefined) {
      throw new OperatorError(
        `${JSON.stringify(name)} is not in the catalogue. Try a type such as card.created.`,
      );
    }
    const event = await api.call("/v1/events", {
      type: name,
      object: exampleObject(type),
      data: type.example,
    });
    console.log("%s", JSON.stringify(event));
  },
};
