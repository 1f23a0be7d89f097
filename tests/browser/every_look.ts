import { DESKTOP, PHONE, type Tab } from "./support.ts";

/** Checks a page in both widths and both colour schemes. The two mixed pairs are only pictured. */
export async function checkEveryLook(tab: Tab, name: string, ...expected: number[]) {
  const { page } = tab;
  await page.emulateMedia({ colorScheme: "dark" });
  await tab.screenshot(`${name}-wide-dark`);
  await page.setViewportSize(PHONE);
  await tab.check(`${name}-phone-dark`, ...expected);
  await page.emulateMedia({ colorScheme: "light" });
  await tab.screenshot(`${name}-phone-light`);
  await page.setViewportSize(DESKTOP);
  await tab.check(`${name}-wide-light`);
}
