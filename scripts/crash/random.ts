import { createHash } from "node:crypto";

export function digestOf(content: string | Uint8Array): string {
  return createHash("sha256").update(content).digest("hex").slice(0, 16);
}

/** Each actor has its own stream, so that its choices do not depend on the others' timing. */
export class Random {
  #draws = 0;

  constructor(private readonly seed: number, private readonly actor: string) {}

  /** Both ends included. */
  between(least: number, most: number): number {
    return least + Math.floor(this.#fraction() * (most - least + 1));
  }

  chance(probability: number): boolean {
    return this.#fraction() < probability;
  }

  pick<Item>(items: readonly Item[]): Item {
    return items[this.between(0, items.length - 1)]!;
  }

  text(length: number): string {
    return createHash("shake128", { outputLength: Math.ceil(length / 2) })
      .update(this.#next()).digest("hex");
  }

  #fraction(): number {
    return parseInt(digestOf(this.#next()).slice(0, 8), 16) / 2 ** 32;
  }

  #next(): string {
    return `${this.seed} ${this.actor} ${this.#draws++}`;
  }
}
