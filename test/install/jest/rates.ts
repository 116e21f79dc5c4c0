export function rate(): number {
  return 2;
}
