import { Actor } from 'corecast';
import { describe, expect, test } from 'vitest';
import { range } from '../fixtures/helpers.js';
import { ownKit } from '../fixtures/simulation.js';

class Recorder extends Actor {
  #seen = [];

  add(...args) {
    this.#seen.push(args);
  }

  wait() {
    return new Promise((resolve) => this.ctx.signal.addEventListener('abort', resolve));
  }

  seen() {
    return this.#seen;
  }
}

const argsOf = (number) => [[number], [number, { number }], [], [number, 'text', null]][number % 4];

// The first backlog is small enough for an inbox, and the second needs a mailbox.
describe.each([5000, 100_000])('a backlog of %i tells', (count) => {
  async function setUp() {
    const { kit, system } = await ownKit();
    const ref = system.spawn(Recorder, { dispatcher: 'main' });
    await system.ready(ref);
    return { kit, system, ref };
  }

  test('keeps its order and its arguments, with asks in between', async () => {
    const { ref } = await setUp();
    const asks = [];
    for (const number of range(count)) {
      if (number % 777 === 0) asks.push(ref.ask.add(...argsOf(number)));
      else ref.tell.add(...argsOf(number));
    }
    await Promise.all(asks);
    expect(JSON.stringify(await ref.ask.seen())).toBe(JSON.stringify(range(count).map(argsOf)));
  });

  test('loses only the ask that is given up', async () => {
    const { ref } = await setUp();
    const controller = new AbortController();
    const asking = ref.with({ signal: controller.signal }).ask.add('given up');
    for (const number of range(count)) ref.tell.add(number);
    controller.abort();
    await expect(asking).rejects.toThrow('aborted');
    expect((await ref.ask.seen()).join()).toBe(range(count).join());
  });

  test('shows in the stats, and becomes dead letters at a stop', async () => {
    const { kit, system, ref } = await setUp();
    ref.tell.wait();
    await kit.advance(0);
    for (const number of range(count)) ref.tell.add(number);
    const { mailboxes } = await system.stats();
    expect(mailboxes[0].queued).toBe(count);
    const dead = [];
    system.events.subscribe('deadLetter', ({ args }) => dead.push(args[0]));
    await system.stop(ref);
    await kit.advance(0);
    expect(dead.join()).toBe(range(count).join());
  });
});
