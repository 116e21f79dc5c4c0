/** Park and Miller's generator, which is exact in doubles, so Erlang draws the same numbers. Gives 0 to `below` − 1. */
export function seeded(seed) {
  let state = seed + 1;
  return (below) => {
    state = (state * 48271) % 2147483647;
    return state % below;
  };
}
