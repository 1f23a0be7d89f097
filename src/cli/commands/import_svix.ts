import { Orgs } from "../../access/orgs.ts";
import { startPlatform } from "../../app.ts";
import { readConfig } from "../../config.ts";
import { Catalog } from "../../events/catalog/catalog.ts";
import { EventLog } from "../../events/log/event_log.ts";
import { ImportMarks } from "../../operations/import_marks.ts";
import { systemClock } from "../../platform/clock.ts";
import { OperatorError } from "../../platform/errors.ts";
import { KeyWatch } from "../../platform/keys/key_watch.ts";
import { resolveWithSystem } from "../../platform/outbound/targets.ts";
import { openStorageForCommand } from "../../platform/store/storage.ts";
import { SvixImport } from "../../svix/import/import.ts";
import { SvixSource } from "../../svix/import/source.ts";
import { Registry } from "../../webhooks/managing/registry.ts";
import { Webhooks } from "../../webhooks/managing/webhooks.ts";
import { type Command, type Invocation, UsageError } from "../command.ts";
import { progress, standardLogger } from "../output.ts";

export const importSvixCommand: Command = {
  name: "import svix",
  summary: "Copy event types, applications and endpoints from a running Svix.",
  options: {
    "--url URL": "The Svix server, such as https://api.eu.svix.com.",
    "--token TOKEN": "Its token. SVIX_AUTH_TOKEN keeps it out of the process list.",
    "--dry-run": "Say what would happen, and write nothing.",
  },
  async run({ options, flags }): Promise<void> {
    const server = serverIn(options);
    const isDryRun = flags.has("dry-run");
    const config = readConfig(Deno.env.toObject());
    const clock = systemClock;
    const storage = await openStorageForCommand(config.storage, { clock, openKv: Deno.openKv });
    try {
      const world = { random: Math.random, resolveHost: resolveWithSystem, log: standardLogger() };
      // What it seals must not escape a rotation of the secret key.
      await using _guard = isDryRun
        ? null
        : await (storage.folder?.lockSecretKey() ?? KeyWatch.start(storage, world.log));
      const platform = await startPlatform({ ...world, config, storage, clock });
      const orgs = new Orgs(platform, { privateNetworks: config.newOrgsPrivateNetworks });
      const registry = new Registry(platform.store, orgs);
      const core = { ...platform, orgs, registry, catalog: new Catalog(platform, orgs) };
      const report = progress();
      const job: SvixImport = new SvixImport({
        ...core,
        webhooks: new Webhooks({ ...core, eventLog: new EventLog(platform) }),
        marks: new ImportMarks(platform.store),
        source: new SvixSource(server, clock, (line) => console.error("%s", `  ${line}`)),
        isDryRun,
      }, () => report(() => `  ${countsOf(job).join(" ")}`));
      console.error("%s", `Reading ${server.url}…`);
      // Even a run that is cut short may have paused an endpoint.
      await job.run().finally(() => printResult(job, isDryRun));
      if (!job.isComplete) {
        throw new OperatorError(
          "Not everything can be brought. Mend what is listed, and run this again.",
        );
      }
    } finally {
      storage.close();
    }
  },
};

function serverIn(options: Invocation["options"]): { url: string; token: string } {
  const url = URL.parse(options.url?.trim() ?? "");
  if (url === null || !/^https?:$/.test(url.protocol) || url.username || url.password) {
    throw new UsageError("--url takes Svix's http(s):// address, without a user name or password.");
  }
  const token = (options.token ?? Deno.env.get("SVIX_AUTH_TOKEN") ?? "").trim()
    .replace(/^Bearer +/i, "");
  if (!/^[!-~]+$/.test(token)) {
    throw new UsageError("Give Svix's token in SVIX_AUTH_TOKEN or with --token.");
  }
  return { url: url.origin + url.pathname.replace(/(\/api\/v1)?\/*$/, ""), token };
}

/** Such as `Endpoints: 3 new, 1 not brought.` */
function countsOf({ tally }: SvixImport): string[] {
  return Object.entries(tally).map(([kind, outcomes]) => {
    const counts = Object.entries(outcomes)
      .map(([outcome, count]) => `${count.toLocaleString("en")} ${outcome}`);
    return `${kind[0]!.toUpperCase()}${kind.slice(1)}s: ${counts.join(", ") || "none"}.`;
  });
}

function printResult(job: SvixImport, isDryRun: boolean): void {
  const hasBegun = Object.values(job.tally).some((outcomes) => Object.keys(outcomes).length > 0);
  const lines = [
    ...job.notes,
    ...hasBegun ? countsOf(job) : ["No records were read."],
    ...isDryRun ? ["This was a dry run. Nothing was written."] : [],
  ];
  // Names come from another server, and must not steer the terminal.
  for (const line of lines) console.log("%s", line.replace(/\p{Cc}/gu, " "));
}
