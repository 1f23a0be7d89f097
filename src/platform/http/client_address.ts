import { type Address, inNetworks, type Network, parseAddress } from "../outbound/addresses.ts";

/** The peers whose `X-Forwarded-For` counts. */
export interface TrustedProxies {
  /** Loopback and the private ranges. */
  private: boolean;
  networks: Network[];
}

const PRIVATE_RANGES = ["loopback", "private", "uniqueLocal", "linkLocal"];

/**
 * Who is asking, as an IPv4 address or an IPv6 /64. Each trusted proxy vouches for the entry that
 * it appended; whatever stands left of the first stranger is that stranger's own word.
 */
export function clientOf(peer: Deno.Addr, headers: Headers, trusted: TrustedProxies): string {
  let client = "hostname" in peer ? parseAddress(peer.hostname) : null;
  for (const entry of (headers.get("x-forwarded-for") ?? "").split(",").reverse()) {
    // A peer without an address came through a local socket.
    if (client === null ? !trusted.private : !isTrusted(client, trusted)) break;
    const forwarded = parseAddress(entry.trim().replace(/^([\d.]+|\[.*\]):\d+$/, "$1"));
    if (forwarded === null) break;
    client = forwarded;
  }
  return client?.toByteArray().slice(0, 8).join(".") ?? "local";
}

function isTrusted(address: Address, trusted: TrustedProxies): boolean {
  return inNetworks(address, trusted.networks) ||
    (trusted.private && PRIVATE_RANGES.includes(address.range()));
}
