import { Actor } from 'corecast';
import { parseString } from 'corecast/hocon';
import { TestKit } from 'corecast/testkit';
import { test } from 'vitest';
import { overSeeds } from '../supervision/scene.js';
import { stageOf } from '../supervision/world.js';

export { range, states } from '../flow/office.js';
export { outcomeOf, raise } from '../supervision/scene.js';

const BASE_CONFIG = `
  left.thread-pool-executor.fixed-pool-size = 1
  right.thread-pool-executor.fixed-pool-size = 1
  trio.thread-pool-executor.fixed-pool-size = 3
  pinned.type = PinnedDispatcher
  three { mailbox-type = bounded, mailbox-capacity = 3 }
  corecast.entities.passivate-after = 10s
`;

/** A simulated test under several seeds, with the entities on the test's thread and on another. */
export function scenario(title, body, config = '') {
  test.each([
    ['on one thread', 'main'],
    ['across threads', 'left'],
  ])(`${title}, %s`, (_, dispatcher) => play(body, config, dispatcher));
}

export function scenarioOn(dispatcher, title, body, config = '') {
  test(title, () => play(body, config, dispatcher));
}

function play(body, config, dispatcher) {
  const deployment = `corecast.actor.deployment."/entities/Resident".dispatcher = ${dispatcher}`;
  return overSeeds(async (seed) => {
    const town = await openTown(seed, `${BASE_CONFIG}\n${deployment}\n${config}`);
    await body(town).finally(town.close);
  });
}

async function openTown(seed, config) {
  const logs = [];
  const levels = ['debug', 'info', 'warn', 'error'];
  const logger = Object.fromEntries(levels.map((level) => [level, (_, text) => logs.push(`${level} ${text}`)]));
  const kit = await TestKit.start({ seed, logger, config: parseString(config) });
  const { system } = kit;
  const [story, deeds, dead, hooks] = [[], [], [], {}];
  const [gates, stages] = [new Map(), new Set()];
  const gate = (name) => {
    if (!gates.has(name)) {
      const entry = {};
      entry.opened = new Promise((open) => Object.assign(entry, { open }));
      gates.set(name, entry);
    }
    return gates.get(name);
  };
  const passed = (name) => gate(name).opened;
  const Resident = residentClass({ story, deeds, hooks, stages, passed });
  const settled = (value) => kit.settle().then(() => value);
  system.events.subscribe('deadLetter', ({ args, reason }) => dead.push(`${args[0]} ${reason}`));
  return {
    kit,
    system,
    logs,
    Resident,
    /** Lines such as `a starts`, `a 1` and `a stops`. */
    story,
    /** The first argument and the reason of each dead letter. */
    dead,
    /** `preStart` and `postStop`, each as a function of the instance and its id. */
    hooks,
    passed,
    entity: (id) => system.entity(Resident, id),
    /** An entity whose handler awaits the gate `busy`. */
    busy(id) {
      const ref = system.entity(Resident, id);
      ref.tell.wait('busy');
      return settled(ref);
    },
    /** Has the actor handle `deed(instance, ...args)` as a message. Refs that the deed uses must come as `args`. */
    run: (ref, deed, ...args) => ref.ask.run(deeds.push(deed) - 1, ...args).then(settled),
    /** The lines since the last call. */
    news: () => settled().then(() => story.splice(0)),
    /** The table sizes of each thread that has had a resident. */
    census: () => [...stages].map((stage) => stage.census()),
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

function residentClass({ story, deeds, hooks, stages, passed }) {
  return class Resident extends Actor {
    #id;
    #count = 0;

    constructor(id) {
      super();
      this.#id = id;
    }

    preStart() {
      stages.add(stageOf(this.ctx.self));
      this.say('starts');
      return hooks.preStart?.(this, this.#id);
    }

    postStop() {
      this.say('stops');
      return hooks.postStop?.(this, this.#id);
    }

    onTerminated(ref) {
      this.say(`told of ${ref.path}`);
    }

    onReceiveTimeout() {
      this.say('quiet');
    }

    say(what) {
      story.push(`${this.#id} ${what}`);
      return what;
    }

    id() {
      return this.#id;
    }

    count() {
      return ++this.#count;
    }

    thread() {
      return stageOf(this.ctx.self).slot;
    }

    wait(gate) {
      return passed(gate);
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

    async *items(limit) {
      for (let item = 0; item < limit; item++) yield item;
    }
  };
}
