import type { Network } from "../outbound/addresses.ts";

/** The peers whose `X-Forwarded-For` counts. */
export interface TrustedProxies {
  /** Loopback and the private ranges. */
  private: boolean;
  networks: Network[];
}
