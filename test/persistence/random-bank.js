/** Transfers between accounts, while the store fails, threads die, entities are passivated and the process restarts. */
import { Actor, Rejection } from 'corecast';
import { caughtUp, EventSourced, openJournal, Projection } from 'corecast/persistence';
import { follow, gate, range, World } from './world.js';

export const ACCOUNTS = ['a', 'b', 'c', 'd'];
export const OPENING_BALANCE = 100;
const STEPS = 80;
const READS = ['head', 'events', 'message', 'dueMessages', 'postpone', 'lastPosition', 'eventsBetween', 'offsets'];

const CONFIG = `
  corecast.cores = 2
  corecast.ask-timeout = 2s
  corecast.persistence.retry-backoff { min = 10ms, max = 200ms }
  corecast.thread-restart-backoff { min = 10ms, max = 50ms }
`;

/** It has no defence of its own against a message that comes twice. */
class Account extends EventSourced {
  static typeName = 'account';
  static passivation = { idle: 150, maxLive: 2 };
  static retention = { snapshotEvery: 3, keepEvents: 1 };

  initialState() {
    return { balance: OPENING_BALANCE, history: [] };
  }

  apply(state, event) {
    state.balance += event.change;
    state.history.push(event);
    return state;
  }

  get() {
    return this.state;
  }

  send(transfer) {
    if (transfer.amount > this.state.balance) throw new Rejection('too little money');
    this.reliably(Account, transfer.to).receive(transfer);
    return this.persist({ kind: 'sent', ...transfer, change: -transfer.amount });
  }

  sendDetached(transfer) {
    const other = this.ctx.entity(Account, transfer.to);
    return this.ctx.detach(other.ask.get().then(() => void this.send(transfer)));
  }

  sendLater(transfer, ms) {
    this.reminders.once(transfer.id, ms).release(transfer);
    this.persist({ kind: 'held', ...transfer, change: -transfer.amount });
  }

  async release(transfer) {
    this.reliably(Account, transfer.to).receive(transfer);
    await this.persist({ kind: 'sent', ...transfer, change: 0 });
  }

  receive(transfer) {
    const checked = this.ctx.entity(Clerk, transfer.from).ask.check();
    const stored = checked.then(() => this.persist({ kind: 'received', ...transfer, change: transfer.amount }));
    return transfer.id % 2 === 0 ? stored : this.ctx.detach(stored);
  }
}

class Clerk extends Actor {
  check() {}
}

function randomFrom(seed) {
  let state = Math.imul(seed, 0x9e3779b1) | 1;
  return (below) => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 0) % below;
  };
}

/** Makes the store slow and faulty, as long as `weather.rough`. */
function roughen(world, random, seen) {
  const weather = { rough: false, down: false, held: [] };
  const fault = (kind) => {
    if (!weather.down && !(weather.rough && random(14) === 0)) return;
    seen.add(kind);
    throw new Error('a fault of the store');
  };
  const delay = () => {
    if (!weather.rough || random(4) > 0) return undefined;
    weather.held.push(gate());
    return weather.held.at(-1).passed;
  };
  for (const method of ['commit', 'commitOffsets', ...READS]) {
    world.wrap(method, async (real, ...args) => {
      await delay();
      fault(`${method} before`);
      const result = await real(...args);
      await delay();
      fault(`${method} after`);
      return result;
    });
  }
  weather.release = async () => {
    for (const { open } of weather.held.splice(0)) open();
    await world.settle();
  };
  /** Calls under way end before the journal does, as they would with its thread. */
  weather.calm = async (action) => {
    weather.rough = false;
    weather.down = random(2) === 0;
    await weather.release();
    await action();
    Object.assign(weather, { rough: true, down: false });
  };
  return weather;
}

export async function runBank(seed) {
  const [world, random, seen] = [new World(seed, CONFIG), randomFrom(seed), new Set()];
  const [commands, projected] = [[], []];
  class Statement extends Projection {
    static typeName = 'statement';
    static sources = [Account];
    handle(event, info) {
      projected.push({ ...info, event });
    }
  }
  const start = async () => {
    await openJournal(world.system, { types: [Account] });
    await world.system.ready(world.system.spawn(Statement));
  };
  await world.boot();
  const weather = roughen(world, random, seen);
  await start();
  weather.rough = true;

  const anyId = () => ACCOUNTS[random(ACCOUNTS.length)];
  const account = (id = anyId()) => world.system.entity(Account, id);
  const command = (method) => () => {
    const transfer = { id: commands.length, from: anyId(), to: anyId(), amount: 1 + random(60) };
    commands.push({ ...transfer, outcome: follow(account(transfer.from).ask[method](transfer, random(300))) });
  };
  // A thread whose replacement waits for time to pass cannot be killed.
  const kill = (what, act) => () => act().then(() => seen.add(what), unlessEnded);
  const often = [
    command('send'),
    command('send'),
    command('sendLater'),
    command('sendDetached'),
    weather.release,
    weather.release,
    () => world.advance(random(120)),
    () => void world.system.stop(account()),
  ];
  const seldom = [
    kill('kill', () => world.kit.killThreadOf(account())),
    kill('kill', () => world.kit.killThreadOf(account())),
    () => weather.calm(kill('journal kill', world.killJournal)),
    () => world.advance(2500),
    () =>
      weather.calm(async () => {
        const ended = follow(world.system.terminate({ timeout: 1000 }));
        while (!ended.done) await world.advance(100);
        weather.down = false;
        await world.boot();
        await start();
        seen.add('restart');
      }),
  ];
  for (const _ of range(STEPS)) {
    const steps = random(8) === 0 ? seldom : often;
    await steps[random(steps.length)]();
  }

  weather.rough = false;
  await weather.release();
  await world.advance(60_000);
  await caughtUp(world.system, Statement);
  const states = await Promise.all(ACCOUNTS.map((id) => account(id).ask.get()));
  const waiting = await world.store.dueMessages(['account'], Infinity);
  await world.end();
  return { states, commands, projected, waiting, seen };
}

function unlessEnded(error) {
  if (!error.message.includes('Cannot kill the thread')) throw error;
}
