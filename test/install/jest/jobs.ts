export function wrap(n: number): { n: number[] } {
  return { n: [n] };
}
