import { Actor } from '@corecast/core';
import { TestKit } from '@corecast/testkit';
import { onTestFinished } from 'vitest';

/** A silent kit that ends with the test. */
export async function startKit(options = {}) {
  const kit = await TestKit.start({ config: { corecast: { loglevel: 'off' } }, ...options });
  onTestFinished(() => kit[Symbol.asyncDispose]());
  return kit;
}

export class Counter extends Actor {
  #total = 0;

  add(amount) {
    this.#total += amount;
    return this.#total;
  }

  fail() {
    throw new Error('boom');
  }

  /** Gives the reply, or the code of the rejection. */
  relay(ref, timeout) {
    return ref
      .with({ timeout })
      .ask.question()
      .catch((error) => error.code);
  }
}
