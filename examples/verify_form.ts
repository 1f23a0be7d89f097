/** Whether `header`, a request's X-Deewan-Signature, signs exactly these bytes. */
export async function verify(
  secret: string,
  body: BufferSource,
  header: string | null,
): Promise<boolean> {
  const hex = /^sha256=([0-9a-f]{64})$/.exec(header ?? "")?.[1];
  if (hex === undefined) return false;
  const signature = Uint8Array.from(hex.match(/../g)!, (pair) => parseInt(pair, 16));
  const hmac = { name: "HMAC", hash: "SHA-256" };
  const keyBytes = new TextEncoder().encode(secret);
  const key = await crypto.subtle.importKey("raw", keyBytes, hmac, false, ["verify"]);
  // Unlike ===, this takes the same time wherever the first wrong byte is.
  return crypto.subtle.verify(hmac, key, signature, body);
}
