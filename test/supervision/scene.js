import { Actor } from 'corecast';
import { parseString } from 'corecast/hocon';
import { TestKit } from 'corecast/testkit';
import { test } from 'vitest';

const THREADS = ['t1', 't2', 't3', 't4', 't5', 't6', 't7', 't8'];

/** Config for dispatchers of one thread each, so that a test decides which actors share one. */
export function singleThreaded(ids) {
  return Object.fromEntries(ids.map((id) => [id, { 'thread-pool-executor': { 'fixed-pool-size': 1 } }]));
}

/** `CORECAST_SEED` alone if it is set, or else from 1 to `SEEDS`. */
export function seeds(byDefault) {
  const { CORECAST_SEED, SEEDS = byDefault } = process.env;
  return CORECAST_SEED ? [Number(CORECAST_SEED)] : Array.from({ length: Number(SEEDS) }, (_, index) => index + 1);
}

export async function overSeeds(run) {
  for (const seed of seeds(4)) await run(seed);
}

/** A test that runs under several seeds, with its actors on one thread and with each on its own. */
export function scenario(title, body, config = '') {
  test.each([
    ['on one thread', false],
    ['across threads', true],
  ])(`${title}, %s`, (_, apart) => play(body, config, apart));
}

/** A test under several seeds whose actors name their threads: `on: 't1'`. */
export function placedScenario(title, body, config = '') {
  test(title, () => play(body, config, true));
}

function play(body, config, apart) {
  return overSeeds(async (seed) => {
    const scene = await Scene.start(seed, config, apart);
    await body(scene).finally(() => scene.end());
  });
}

const nameOf = (ref) => ref.path.split('/').at(-1);

/**
 * Simulated actors that do as the test says, and the story of their hooks. An actor's part has its `strategy`, its
 * thread as `on`, and any hook or `construct` as a function of the instance and the hook's arguments.
 */
class Scene {
  /** Lines such as `child preStart`. */
  story = [];
  logs = [];
  failures = [];
  deadLetters = [];
  #parts = new Map();
  #deeds = [];
  #gates = [];
  #apart;
  #Player = playerClass(this.story, this.#parts, this.#deeds);

  static async start(seed, config, apart) {
    const scene = new Scene();
    const levels = ['debug', 'info', 'warn', 'error', 'fatal'];
    const logger = Object.fromEntries(levels.map((level) => [level, (_, text) => scene.logs.push(`${level} ${text}`)]));
    const text = `${JSON.stringify(singleThreaded(THREADS)).slice(1, -1)}\npinned.type = PinnedDispatcher\n${config}`;
    scene.#apart = apart;
    scene.kit = await TestKit.start({ seed, logger, config: parseString(text) });
    scene.system = scene.kit.system;
    scene.system.events.subscribe('failure', (failure) => scene.failures.push(failure));
    scene.system.events.subscribe('deadLetter', (letter) => scene.deadLetters.push(letter));
    return scene;
  }

  /** Spawns from `scope`, which is the system or a `ctx`. */
  cast = (scope, name, part = {}, args = []) => {
    this.#parts.set(name, part);
    const dispatcher = part.on ?? THREADS[this.#apart ? [...this.#parts.keys()].indexOf(name) % THREADS.length : 0];
    return scope.spawn(this.#Player, { name, dispatcher, args });
  };

  /** Spawns below `parent`, or at the top if that is undefined, and lets the actor start. */
  spawn = async (parent, name, part) => {
    const ref = await (parent
      ? this.run(parent, ({ ctx }) => this.cast(ctx, name, part))
      : this.cast(this.system, name, part));
    await this.kit.settle();
    return ref;
  };

  /** Has the actor handle `deed(instance, ...args)` as a message. Refs that the deed uses must come as `args`. */
  run = (ref, deed, ...args) => ref.ask.run(this.#deeds.push(deed) - 1, ...args);

  /** Makes the actor throw, and lets all that follows happen. */
  fail = async (ref, why = 'boom') => {
    ref.tell.fail(why);
    await this.kit.settle();
  };

  /** A promise that stays pending until its `open`, which then lets the actors settle. */
  gate = () => {
    let resolve;
    const gate = new Promise((settle) => {
      resolve = settle;
    });
    this.#gates.push(resolve);
    const open = () => {
      resolve();
      return this.kit.settle();
    };
    return Object.assign(gate, { open });
  };

  /** The story since the last call. */
  news = () => this.story.splice(0);

  end() {
    for (const open of this.#gates) open();
    return this.kit[Symbol.asyncDispose]();
  }
}

function playerClass(story, parts, deeds) {
  return class Player extends Actor {
    #name = nameOf(this.ctx.self);
    #part = parts.get(this.#name);
    #count = 0;
    supervisorStrategy = this.#part.strategy;

    constructor(...args) {
      super();
      this.#hook('new', this.#part.construct, args);
    }

    preStart() {
      return this.#hook('preStart', this.#part.preStart);
    }

    postStop() {
      return this.#hook('postStop', this.#part.postStop);
    }

    preRestart(...args) {
      return this.#hook('preRestart', this.#part.preRestart ?? (() => super.preRestart(...args)), args);
    }

    postRestart(...args) {
      return this.#hook('postRestart', this.#part.postRestart ?? (() => super.postRestart(...args)), args);
    }

    onTerminated(ref, cause) {
      const line = `told of ${nameOf(ref)}${cause === undefined ? '' : ` (${cause.code ?? cause.message})`}`;
      return this.#hook(line, this.#part.onTerminated, [ref, cause]);
    }

    count() {
      return ++this.#count;
    }

    say(what) {
      story.push(`${this.#name} ${what}`);
    }

    fail(why) {
      throw new Error(why);
    }

    run(deed, ...args) {
      return deeds[deed](this, ...args);
    }

    #hook(line, body, args = []) {
      this.say(line);
      return body?.(this, ...args);
    }
  };
}

/** The lines of a restart with the default hooks and no children. */
export function restartOf(name) {
  return ['preRestart', 'postStop', 'new', 'postRestart', 'preStart'].map((hook) => `${name} ${hook}`);
}

export function raise(why) {
  throw new Error(why);
}

/** Shows where a promise stands, without waiting for it. */
export function outcomeOf(promise) {
  const outcome = { state: 'pending' };
  promise.then(
    (value) => Object.assign(outcome, { state: 'resolved', value }),
    (error) => Object.assign(outcome, { state: 'rejected', error, code: error?.code }),
  );
  return outcome;
}
