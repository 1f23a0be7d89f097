type Commit = Deno.AtomicOperation["commit"];

/** For `wrapKv`: hands every commit of a real store to `around`, to count, repeat or break it. */
export function aroundCommits(around: (commit: Commit) => ReturnType<Commit>) {
  return (kv: Deno.Kv) => {
    const atomic = kv.atomic.bind(kv);
    kv.atomic = () => {
      const operation = atomic();
      const commit = operation.commit.bind(operation);
      operation.commit = () => around(commit);
      return operation;
    };
    return kv;
  };
}
