/** An async generator returns only after the item that it is waiting for. Corecast's own can be told to stop waiting. */
const interrupts = new WeakMap<object, () => void>();

/** @param stopWaiting makes a pending `next` settle, in whatever way */
export function interruptible<T extends object>(generator: T, stopWaiting: () => void): T {
  interrupts.set(generator, stopWaiting);
  return generator;
}

export function interrupt(iterator: object): void {
  interrupts.get(iterator)?.();
}
