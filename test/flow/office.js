import { Actor } from 'corecast';
import { parseString } from 'corecast/hocon';
import { TestKit } from 'corecast/testkit';
import { test } from 'vitest';
import { overSeeds } from '../supervision/scene.js';

export { outcomeOf } from '../supervision/scene.js';

const BASE_CONFIG = `
  left.thread-pool-executor.fixed-pool-size = 1
  right.thread-pool-executor.fixed-pool-size = 1
  trio.thread-pool-executor.fixed-pool-size = 3
  pinned.type = PinnedDispatcher
  three { mailbox-type = bounded, mailbox-capacity = 3, mailbox-push-timeout-time = 1s }
`;

/** The dispatchers of a lone actor, of a second one, and of routees. The test itself sends from the main thread. */
const TOGETHER = { first: 'main', second: 'main', routees: 'main' };
const APART = { first: 'left', second: 'right', routees: 'trio' };

/** A simulated test that runs under several seeds, with all on the test's thread and with each part on its own. */
export function scenario(title, body, config = '') {
  test.each([
    ['on one thread', TOGETHER],
    ['across threads', APART],
  ])(`${title}, %s`, (_, places) => play(body, config, places));
}

export function threadedScenario(title, body, config = '') {
  test(title, () => play(body, config, APART));
}

function play(body, config, places) {
  return overSeeds(async (seed) => {
    const office = await openOffice(seed, config, places);
    await body(office).finally(office.close);
  });
}

export const range = (count, from = 0) => Array.from({ length: count }, (_, index) => from + index);
export const nameOf = ({ path }) => path.split('/').at(-1);
export const states = (outcomes) => outcomes.map(({ state, code }) => code ?? state);

/** A value that cannot go through shared memory. */
export const needsChannel = () => new SharedArrayBuffer(4);

async function openOffice(seed, config, places) {
  const logs = [];
  const levels = ['debug', 'info', 'warn', 'error'];
  const logger = Object.fromEntries(levels.map((level) => [level, (_, text) => logs.push(`${level} ${text}`)]));
  const kit = await TestKit.start({ seed, logger, config: parseString(`${BASE_CONFIG}\n${config}`) });
  const { system } = kit;
  const [done, deeds, dead, highWater] = [[], [], [], []];
  const gates = new Map();
  const gate = (name) => {
    if (!gates.has(name)) {
      const entry = {};
      entry.opened = new Promise((open) => Object.assign(entry, { open }));
      gates.set(name, entry);
    }
    return gates.get(name);
  };
  const Clerk = clerkClass(done, deeds, (name) => gate(name).opened);
  const settled = (value) => kit.settle().then(() => value);
  system.events.subscribe('deadLetter', ({ args, reason }) => dead.push(`${args[0]} ${reason}`));
  system.events.subscribe('mailboxHighWater', (event) => highWater.push(event));

  const spawn = (options, type = Clerk) => settled(system.spawn(type, { dispatcher: places.first, ...options }));
  const pool = (options, type = Clerk) =>
    settled(system.pool(type, { dispatcher: places.routees, size: 3, ...options }));
  return {
    kit,
    system,
    places,
    Clerk,
    logs,
    highWater,
    /** What the clerks have worked on, in order. */
    done,
    /** The first argument and the reason of each dead letter. */
    dead,
    spawn,
    pool,
    spawnSecond: (options) => spawn({ dispatcher: places.second, ...options }),
    /** A clerk whose handler awaits the gate `busy`. */
    async spawnBusy(options) {
      const ref = await spawn(options);
      ref.tell.wait('busy');
      return settled(ref);
    },
    /** A pool whose routees await the gates `busy 0` to `busy 2`. */
    async busyPool(options) {
      const ref = await pool(options);
      for (const index of range(options?.size ?? 3)) ref.tell.wait(`busy ${index}`);
      return settled(ref);
    },
    /** Has the clerk handle `deed(instance, ...args)` as a message. Refs that the deed uses must come as `args`. */
    run: (ref, deed, ...args) => ref.ask.run(deeds.push(deed) - 1, ...args).then(settled),
    passed: (name) => gate(name).opened,
    open(...names) {
      for (const name of names) gate(name).open();
      return kit.settle();
    },
    close() {
      for (const { open } of gates.values()) open();
      return kit[Symbol.asyncDispose]();
    },
  };
}

function clerkClass(done, deeds, passed) {
  return class Clerk extends Actor {
    work(item) {
      done.push(item);
      return item;
    }

    other(item) {
      done.push(item);
    }

    name() {
      return nameOf(this.ctx.self);
    }

    sign(item) {
      done.push(`${item} by ${this.name()}`);
    }

    async wait(gate) {
      await passed(gate);
      return this.name();
    }

    fail() {
      throw new Error('boom');
    }

    quit() {
      void this.ctx.stop();
    }

    become(overlay) {
      this.ctx.become(overlay);
    }

    run(deed, ...args) {
      return deeds[deed](this, ...args);
    }

    async *count(limit = Infinity) {
      try {
        for (let item = 0; item < limit; item++) {
          done.push(item);
          yield item;
        }
      } finally {
        done.push('finally');
      }
    }

    onReceiveTimeout() {
      done.push('quiet');
    }

    onTerminated(ref) {
      done.push(`told of ${nameOf(ref)}`);
    }
  };
}
