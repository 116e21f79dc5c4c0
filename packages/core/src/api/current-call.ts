import { type Call, callStorage, onStack } from '../base/call-scope.js';

const NO_CALL: Call = {
  progress() {},
  throwIfCancelled() {},
  get signal() {
    return new AbortController().signal;
  },
};

/**
 * The call that a pool's function, a task or a method is serving. Outside any, such as in a unit test of the function,
 * it gives one that is never cancelled.
 */
export function currentCall(): Call {
  return onStack.instance?.call ?? callStorage.getStore() ?? NO_CALL;
}
