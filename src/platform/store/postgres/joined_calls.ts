import { setImmediate } from "node:timers/promises";
import { type Clock, within } from "../../clock.ts";

/** Answers with a result for each input. */
type Call<Input, Result> = (inputs: readonly Input[]) => Promise<Result[]>;

/** A slow statement holds the next one up for no more than this many milliseconds. */
const LONGEST_WAIT = 5;

/**
 * Joins the calls that are made in one turn of the event loop, or while the last is under way,
 * since a statement costs far more than a row does. A joined call asks for at most `maxRows`.
 */
export function joinCalls<Input, Result>(
  clock: Clock,
  call: Call<Input, Result>,
  maxRows: number,
  rowsOf: (input: Input) => number = () => 1,
): Call<Input, Result> {
  let open: { inputs: Input[]; rows: number; results: Promise<Result[]> } | null = null;
  let underWay: Promise<unknown> | null = null;

  async function callSoon(inputs: Input[]): Promise<Result[]> {
    if (underWay) await within(clock, LONGEST_WAIT, underWay, () => {});
    await setImmediate();
    if (open?.inputs === inputs) open = null;
    const results = call(inputs);
    const ended: Promise<unknown> = underWay = results.catch(() => {})
      .then(() => underWay === ended && (underWay = null));
    return await results;
  }

  return async (inputs) => {
    const rows = inputs.reduce((sum, input) => sum + rowsOf(input), 0);
    if (open === null || open.rows + rows > maxRows) {
      const joined: Input[] = [];
      open = { inputs: joined, rows: 0, results: callSoon(joined) };
    }
    open.rows += rows;
    const end = open.inputs.push(...inputs);
    try {
      return (await open.results).slice(end - inputs.length, end);
    } catch (error) {
      // A key that is too large must not fail those that were read with it.
      if (error instanceof TypeError) return await call(inputs);
      throw error;
    }
  };
}
