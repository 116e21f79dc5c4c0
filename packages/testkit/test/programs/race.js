import { Actor } from '@corecast/core';
import { TestKit } from '@corecast/testkit';

/** The order in which racing actors got to act, through failures and a thread's death. */
export async function race(seed) {
  const order = [];
  class Racer extends Actor {
    preStart() {
      order.push(`${this.ctx.self.path} starts`);
    }

    async pass(others, left) {
      order.push(`${this.ctx.self.path} ${left}`);
      await undefined;
      if (left > 0) others[left % others.length].tell.pass(others, left - 1);
      if (left % 7 === 0) throw new Error('stumble');
    }
  }
  const kit = await TestKit.start({ seed, config: { corecast: { loglevel: 'off' } } });
  const racers = ['a', 'b', 'c'].map((name) => kit.system.spawn(Racer, { name }));
  for (const racer of racers) racer.tell.pass(racers, 30);
  await racers[0].ask.pass(racers, 20);
  await kit.killThreadOf(racers[1]);
  await kit[Symbol.asyncDispose]();
  return order;
}
