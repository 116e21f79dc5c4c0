import { Actor } from 'corecast';
import { parseString } from 'corecast/hocon';
import { Durable, EventSourced } from 'corecast/persistence';
import { TestKit } from 'corecast/testkit';
import { test } from 'vitest';
import { append } from '../../packages/persistence/test/store-fixture.js';
import { seeds } from '../fixtures/simulation.js';

export { rejectionOf } from '../fixtures/system.js';

export const range = (count) => Array.from({ length: count }, (_, index) => index);

/** A promise that the test resolves. */
export function gate() {
  let open;
  const passed = new Promise((resolve) => {
    open = resolve;
  });
  return { open, passed };
}

/** Follows a promise, so that a test can see that it has yet to settle. `toEqual` would not see an undefined value. */
export function follow(promise) {
  const outcome = {};
  promise.then(
    (value) => Object.assign(outcome, value === undefined ? { done: true } : { value }),
    (error) => Object.assign(outcome, { error }),
  );
  return outcome;
}

/** A test under several seeds. Its body gets a `World`. */
export function scenario(title, body, config = '') {
  test(title, async () => {
    for (const seed of seeds(2)) {
      const world = new World(seed, config);
      await world.boot();
      await body(world).finally(world.end);
    }
  });
}

/** A store that outlasts its kits, and persistent actors that do as the test says. */
export class World {
  store;
  /** Every commit that has reached the store. */
  commits = [];
  logs = [];
  /** What the actors' `note` has been given. */
  notes = [];
  #deeds = [];
  #seed;
  #config;

  constructor(seed, config) {
    this.#seed = seed;
    this.#config = config;
    this.List = listClass(this.#deeds, this.notes);
    this.Box = boxClass(this.#deeds);
  }

  boot = async () => {
    const levels = ['debug', 'info', 'warn', 'error', 'fatal'];
    const logger = Object.fromEntries(levels.map((level) => [level, (_, text) => this.logs.push(`${level} ${text}`)]));
    const config = parseString(`side.thread-pool-executor.fixed-pool-size = 1\n${this.#config}`);
    this.kit = await TestKit.start({ seed: this.#seed, store: this.store, logger, config });
    this.system = this.kit.system;
    if (this.store !== undefined) return;
    this.store = this.kit.store;
    this.wrap('commit', (real, commits) => {
      this.commits.push(...commits);
      return real(commits);
    });
  };

  end = () => this.kit[Symbol.asyncDispose]();

  /** As a restart of the process. */
  reboot = async () => {
    await this.end();
    await this.boot();
  };

  advance = (ms) => this.kit.advance(ms);
  settle = () => this.kit.settle();
  list = (id = 'a', type = this.List) => this.system.entity(type, id);
  logged = (text) => this.logs.filter((line) => line.includes(text));

  /** Has the actor call `deed` with its instance, as a handler. */
  run = (ref, deed) => ref.ask.run(this.deed(deed));
  /** What `run()` takes for the deed. */
  deed = (deed) => this.#deeds.push(deed) - 1;

  stored = async (id = 'a') => (await this.store.events({ type: 'list', id }, 0)).map(({ data }) => JSON.parse(data));
  waiting = () => this.store.dueMessages(['list', 'box'], Infinity);

  /** Commits as another process would, past this system's journal. */
  writeElsewhere = (type, id, changes) => append(this.store, { type, id }, changes);

  /** Puts `around(real, ...args)` in place of a method of the store, and returns what undoes that. */
  wrap = (method, around) => {
    const real = this.store[method].bind(this.store);
    this.store[method] = (...args) => around(real, ...args);
    return () => {
      this.store[method] = real;
    };
  };

  fail = (method) => this.wrap(method, () => Promise.reject(new Error('the disk is on fire')));

  /** The next commit fails, `before` or `after` it is stored. */
  failCommit = (when) => {
    const undo = this.wrap('commit', async (real, commits) => {
      undo();
      if (when === 'after') await real(commits);
      throw new Error('the disk is on fire');
    });
  };

  /** The next commit waits, `before` or `after` it is stored, until the result is called. */
  holdCommit = (when = 'before') => {
    const { open, passed } = gate();
    const undo = this.wrap('commit', async (real, commits) => {
      undo();
      if (when === 'before') await passed;
      const outcomes = await real(commits);
      await passed;
      return outcomes;
    });
    return async () => {
      open();
      await this.settle();
    };
  };

  /** The journal is an entity of corecast's own, on a dispatcher with one thread. */
  killJournal = () =>
    this.kit.killThreadOf(this.system.spawn(this.Bystander, { dispatcher: 'corecast.actor.journal-dispatcher' }));
  Bystander = class extends Actor {};
}

/** Its state is the list of its events. `apply` changes its argument, and throws on 'bad' after it has. */
function listClass(deeds, notes) {
  return class List extends EventSourced {
    static typeName = 'list';

    initialState() {
      return [];
    }

    apply(state, event) {
      state.push(event);
      if (event === 'bad') throw new Error('a bad event');
      return state;
    }

    async add(...events) {
      await this.persist(...events);
      return this.state;
    }

    get() {
      return this.state;
    }

    note(value) {
      notes.push(value);
    }

    run(deed) {
      return deeds[deed](this);
    }
  };
}

function boxClass(deeds) {
  return class Box extends Durable {
    static typeName = 'box';

    initialState() {
      return { empty: true };
    }

    put(state) {
      return this.save(state);
    }

    get() {
      return this.state;
    }

    run(deed) {
      return deeds[deed](this);
    }
  };
}
