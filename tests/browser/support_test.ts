import assert from "node:assert/strict";
import { useBrowser } from "./support.ts";
import { testBothWays, Website } from "./visitor.ts";

const openTab = useBrowser();

testBothWays(
  "a check fails on a missing label, an overflow and a CSP violation",
  async (javaScriptEnabled) => {
    await using site = new Website();
    await using tab = await openTab({ javaScriptEnabled });
    const policy = `<meta http-equiv="content-security-policy" content="img-src 'none'">`;
    site.content = `<input>`;
    await tab.page.goto(site.url);
    await assert.rejects(tab.check("faulty"), /not accessible/);
    site.content = `<p style="width: 200vw">Wide<script>document.title = "Ran"</script></p>`;
    await tab.page.goto(site.url);
    assert.equal(await tab.page.title() === "Ran", javaScriptEnabled);
    await assert.rejects(tab.check("faulty"), /wider than its window/);
    await tab.page.setContent(`${policy}<img alt="" src="${site.url}/picture.png">`);
    assert.throws(() => tab.assertQuiet(), /Content Security Policy/);
  },
);
