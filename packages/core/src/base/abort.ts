import type { Cancel } from './clock.js';

interface Listener {
  readonly callbacks: Set<() => void>;
  readonly run: () => void;
}

const listeners = new WeakMap<AbortSignal, Listener>();

/**
 * Calls back when the signal aborts, unless the result is called first. Each signal gets one listener, since Node warns of a
 * leak from the eleventh, and searches them all to remove one.
 */
export function onAbort(signal: AbortSignal, callback: () => void): Cancel {
  const { callbacks, run } = listeners.get(signal) ?? listenTo(signal);
  callbacks.add(callback);
  return () => {
    if (!callbacks.delete(callback) || callbacks.size > 0) return;
    listeners.delete(signal);
    signal.removeEventListener('abort', run);
  };
}

function listenTo(signal: AbortSignal): Listener {
  const callbacks = new Set<() => void>();
  const run = (): void => {
    for (const callback of callbacks) callback();
  };
  const listener = { callbacks, run };
  listeners.set(signal, listener);
  signal.addEventListener('abort', run);
  return listener;
}
