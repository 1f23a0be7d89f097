export type MailSettings =
  & { from: { name: string; address: string } }
  & ({ via: "smtp"; url: string } | { via: "resend"; apiKey: string; baseUrl: string });
