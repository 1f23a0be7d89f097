import type { Html } from "../../platform/http/html.ts";
import type { Page } from "../../platform/http/paging.ts";
import { Pager } from "../ui/blocks.tsx";
import type { Visit } from "../visit.tsx";

/** For the settings' lists, which run oldest first and have no filters. */
export function ListPager(
  { visit, page, path }: { visit: Visit; page: Page<unknown>; path: string },
): Html {
  return (
    <Pager
      page={page}
      after={visit.query("after")}
      link={(after) => visit.link(path, { after })}
      labels={["First", "More"]}
    />
  );
}
