import { Socket } from "node:net";
import nodemailer from "nodemailer";
import type { Transport } from "./message.ts";

export function smtpTransport(url: string): Transport {
  return async ({ to, subject, text, replyTo, id }, from, signal) => {
    // Owning the socket is the only way to end a send that has run out of time.
    const socket = new Socket();
    signal.addEventListener("abort", () => socket.destroy());
    const messageId = `<${id}@${from.address.split("@")[1]}>`;
    try {
      await nodemailer.createTransport({ url, socket }).sendMail({
        from,
        to,
        subject,
        text,
        replyTo,
        messageId,
      });
      return { result: "accepted", detail: "SMTP 250" };
    } catch (error) {
      const { responseCode } = error as { responseCode?: number };
      if (responseCode === undefined) throw error;
      return { result: "failed", detail: `SMTP ${responseCode}` };
    }
  };
}
