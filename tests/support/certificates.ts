import { fileURLToPath } from "node:url";

const pathOf = (name: string) => fileURLToPath(new URL(`certificates/${name}`, import.meta.url));

/** For `NODE_EXTRA_CA_CERTS`. Its private key was thrown away, so it can sign nothing more. */
export const TEST_AUTHORITY = pathOf("authority.pem");

/** Signed by the test authority for the name `localhost` alone, and valid for a century. */
export const LOCALHOST_TLS = {
  cert: Deno.readTextFileSync(pathOf("localhost.pem")),
  key: Deno.readTextFileSync(pathOf("localhost_key.pem")),
};
