/**
 * An async generator ends only after the item that it is waiting for, which may never come, and one that has not begun runs no
 * `finally`. This gives it a `return` and a `throw` that act at once.
 * @param interrupt must end the generator's work, and make a pending `next` reject. If that gave `done`, a stream which reads
 * the generator would take its cut-off output for complete
 */
export function interruptible<T>(generator: AsyncGenerator<T, void>, interrupt: () => void): AsyncGenerator<T, void> {
  for (const name of ['return', 'throw'] as const) {
    const end = generator[name];
    generator[name] = (value: undefined) => {
      interrupt();
      return end.call(generator, value);
    };
  }
  return generator;
}
