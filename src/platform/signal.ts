/** Lets a lower layer wake a higher one in this process without importing it. */
export class Signal<T = void> {
  readonly #listeners = new Set<(value: T) => void>();

  /** Answers with the function that stops listening. */
  on(listener: (value: T) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  emit(value: T): void {
    for (const listener of this.#listeners) listener(value);
  }
}
