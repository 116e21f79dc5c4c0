/** Entities that store events, and large numbers of entities that are activated and passivated. */
import { Actor } from 'corecast';
import { EventSourced } from 'corecast/persistence';
import { check, repeat, stopwatch, sum, times } from '../harness/measure.js';
import { callMany, idsInTurn, timeEchoes } from '../workloads/echo.js';
import { depositOf, withDatabase } from '../workloads/journal.js';
import { gaugesOn } from './scale.js';
import { withSystem } from './system.js';

const IN_FLIGHT = 1000;

export class Account extends EventSourced {
  static module = import.meta.url;
  static typeName = 'account';

  initialState() {
    return { balance: 0 };
  }

  apply({ balance }, { amount }) {
    return { balance: balance + amount };
  }

  async deposit(amount) {
    await this.persist(depositOf(amount));
    return this.state.balance;
  }
}

export class AuditLog extends EventSourced {
  static module = import.meta.url;
  static typeName = 'audit-log';

  initialState() {
    return 0;
  }

  apply(entries) {
    return entries + 1;
  }

  async storeAndEcho(value) {
    const before = this.state;
    await this.persist({ value });
    check(this.state, before + 1);
    return value;
  }
}

export class InMemoryAccount extends Actor {
  static module = import.meta.url;
  #balance = 0;

  deposit(amount) {
    this.#balance += amount;
    return this.#balance;
  }
}

function withJournal(measure, entities = {}) {
  return withDatabase((path) => withSystem(measure, { corecast: { entities, persistence: { sqlite: { path } } } }));
}

export function write(job) {
  const nextId = idsInTurn(job);
  return withJournal((system) => timeEchoes(job, (value) => system.entity(AuditLog, nextId()).ask.storeAndEcho(value)));
}

export function persist(job) {
  const { entities, eventsEach } = job;
  return withJournal((system) => {
    const accounts = times(entities, (index) => system.entity(Account, `account-${index}`));
    let before = 0;
    const depositInTurn = async (account) => {
      let balance;
      for (let event = 0; event < eventsEach; event++) balance = await account.ask.deposit(1);
      return balance - before;
    };
    const events = entities * eventsEach;
    return repeat(job, { operations: events, answer: events }, async () => {
      const gained = sum(await Promise.all(accounts.map(depositInTurn)));
      before += eventsEach;
      return gained;
    });
  });
}

export function cycleEntities({ ids, cap, persistent }) {
  const measure = async (system) => {
    const gauges = await gaugesOn(system);
    const visit = async (first, count) => {
      const deposit = (index) =>
        system.entity(persistent ? Account : InMemoryAccount, `id-${first + index}`).ask.deposit(1);
      check(await callMany(count, IN_FLIGHT, deposit), count);
    };
    const early = ids / 10;
    await visit(0, early);
    const earlyBytes = await gauges.bytes();
    const read = stopwatch();
    await visit(early, ids - early);
    const spent = read();
    const growthBytes = (await gauges.bytes()) - earlyBytes;
    return { operations: ids - early, ...spent, growthBytes, peakBytes: process.resourceUsage().maxRSS * 1024 };
  };
  return withJournal(measure, { 'max-live': cap });
}
