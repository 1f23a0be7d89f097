// Deno 2.5's global timers are numbers. It gives npm packages Node's objects instead, but not once
// they are bundled, and undici calls `unref` on them. Later releases have these globals already.
import { clearInterval, clearTimeout, setInterval, setTimeout } from "node:timers";

Object.assign(globalThis, { clearInterval, clearTimeout, setInterval, setTimeout });
