type Commit = Deno.AtomicOperation["commit"];

/** For `wrapKv`: hands every commit of a real store to `around`, to count, repeat or break it. */
export function aroundCommits(
  around: (commit: Commit, written: Deno.KvKey[]) => ReturnType<Commit>,
) {
  return (kv: Deno.Kv) => {
    const atomic = kv.atomic.bind(kv);
    kv.atomic = () => {
      const operation = atomic();
      const commit = operation.commit.bind(operation);
      const set = operation.set.bind(operation);
      const written: Deno.KvKey[] = [];
      operation.set = (key, ...rest) => (written.push(key), set(key, ...rest));
      operation.commit = () => around(commit, written);
      return operation;
    };
    return kv;
  };
}
