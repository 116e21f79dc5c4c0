export function wrap(n: number): { n: number[] } {
  return { n: [n] };
}

export function env(name: string): string | undefined {
  return process.env[name];
}
