import { Actor, Rejection } from 'corecast';
import { expect, onTestFinished, test } from 'vitest';
import { scenario } from './fixtures/simulated-tree.js';

const refusal = () => new Rejection('Insufficient funds', { code: 'NO_FUNDS' });

class Account extends Actor {
  withdraw() {
    throw refusal();
  }

  async withdrawLater() {
    await undefined;
    throw refusal();
  }

  withdrawDetached() {
    return this.ctx.detach(Promise.reject(refusal()));
  }

  schedule(amount) {
    this.ctx.timers.once('withdrawal', 0).withdraw(amount);
  }

  pipe(amount) {
    this.ctx.pipe(Promise.resolve(amount), () => this.withdraw());
  }

  async *statement() {
    yield 'first';
    throw refusal();
  }
}

for (const [what, method, send] of [
  ['a tell', 'withdraw', (ref) => ref.tell.withdraw(5)],
  ['a tell to an async method', 'withdrawLater', (ref) => ref.tell.withdrawLater(5)],
  ['a push', 'withdraw', (ref) => ref.push.withdraw(5)],
  ['work detached from a tell', 'withdrawDetached', (ref) => ref.tell.withdrawDetached(5)],
  ['work detached from a push', 'withdrawDetached', (ref) => ref.push.withdrawDetached(5)],
  ["a timer's tick", 'withdraw', (ref) => ref.ask.schedule(5)],
  ['a piped promise', 'pipe', (ref) => ref.ask.pipe(5)],
]) {
  scenario(`a Rejection of ${what} is a dead letter, and no failure`, async (sim) => {
    const { system, kit, deadLetters, failures, logs } = sim;
    for (const ref of [system.spawn(Account), system.pool(Account, { size: 2 }), system.entity(Account, 'ann')]) {
      await send(ref);
      await kit.advance(0);
      expect(deadLetters.splice(0)).toMatchObject([
        { method, args: [5], reason: 'rejected', error: { name: 'Rejection', code: 'NO_FUNDS' } },
      ]);
      expect(logs.splice(0)).toEqual([expect.stringMatching(/^info Dead letter: .+\(rejected: Insufficient funds\)$/)]);
    }
    expect(failures).toEqual([]);
  });
}

scenario('a Rejection that an asker or a reader gets is no dead letter', async ({ system, kit, deadLetters }) => {
  const account = system.spawn(Account);
  await expect(account.ask.withdraw()).rejects.toThrow('Insufficient');
  await expect(account.ask.withdrawDetached()).rejects.toThrow('Insufficient');
  const read = async () => {
    for await (const line of account.stream.statement()) expect(line).toBe('first');
  };
  await expect(read()).rejects.toThrow('Insufficient');
  await kit.settle();
  expect(deadLetters).toEqual([]);
});

const framesOf = (error) => error.stack.split('\n').slice(1);

function setStackTraceLimit(frames) {
  const { stackTraceLimit } = Error;
  onTestFinished(() => void Object.assign(Error, { stackTraceLimit }));
  Error.stackTraceLimit = frames;
}

test("a rejection's stack is the line that made it, and other errors keep theirs", () => {
  setStackTraceLimit(10);
  class Declined extends Rejection {}
  const decline = () => new Declined('no');
  expect(framesOf(refusal())).toEqual([expect.stringContaining('at refusal ')]);
  expect(framesOf(decline())).toEqual([expect.stringContaining('at decline ')]);
  expect(() => new Rejection(Symbol())).toThrow(TypeError);
  expect(Error.stackTraceLimit).toBe(10);
});

test("a rejection's stack follows Error.stackTraceLimit once the program has changed that", () => {
  setStackTraceLimit(3);
  expect(framesOf(refusal())).toHaveLength(3);
});
