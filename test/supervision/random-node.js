import { Actor, allForOne, oneForOne, Rejection, restForOne } from 'corecast';
import { isAlive, stageOf } from './world.js';

const MAX_ACTORS = 24;
const NAMES = ['a', 'b', 'c', 'd'];
const DIRECTIVES = ['resume', 'restart', 'restart', 'restart', 'stop', 'escalate'];
const ORDERS = [
  ...['ping', 'ping', 'forward', 'forward', 'consult', 'consult', 'detach', 'refuse', 'spawn', 'spawn', 'spawn'],
  ...['fail', 'fail', 'failLater', 'stop', 'respawn', 'watch', 'watch', 'unwatch', 'die', 'hang'],
];

/** It has a `module`, so the first one to reach a thread waits for its class. */
class Mishap extends Error {
  static module = import.meta.url;
}

/** What the test and the actors both do. `scope` is the system or a `ctx`. */
export function deedsIn(world, Node, scope, stage, self) {
  const send = (verb, to = world.anyRef(stage), order = world.stormy ? world.pick(ORDERS) : 'ping') => {
    const answer = to[verb][order](world.nextNumber(self), world.oneIn(8) ? new Mishap('x'.repeat(600)) : undefined);
    return answer && world.track(stage, `the ask of ${to.path} to ${order}()`, answer);
  };
  const spawn = (name = world.oneIn(2) ? world.pick(NAMES) : undefined) => {
    if (!world.stormy || world.living.length >= MAX_ACTORS) return undefined;
    const place = world.pick([{}, {}, {}, {}, { dispatcher: 'pinned' }, { dispatcher: 'main' }, { near: self }]);
    try {
      const ref = world.oneIn(8)
        ? scope.pool(Node, { name, ...place, size: 2, router: 'round-robin' })
        : scope.spawn(Node, { name, ...place });
      world.born(ref, self);
      world.count(ref.router ? 'pool' : (place.dispatcher ?? 'spawn'));
      return ref;
    } catch (error) {
      if (!['DUPLICATE_NAME', 'PLACEMENT', 'ACTOR_STOPPED'].includes(error.code))
        world.complain(`spawn threw ${error}`);
      return undefined;
    }
  };
  const stop = (ref) => {
    const stopped = scope.stop(ref, { drain: !world.hangs && world.oneIn(3) }).then(() => {
      const atOnce = self !== undefined && `${self.path}/`.startsWith(`${ref.path}/`);
      if (!atOnce && isAlive(stage)) world.checkEnded(ref, 'the end of stop()');
    });
    return world.track(stage, `the stop of ${ref.path}`, stopped);
  };
  const ready = (ref) => ref && world.track(stage, `ready(${ref.path})`, scope.ready(ref));
  return { send, spawn, stop, ready };
}

/** An actor that does at random all that an actor can, and tells the world what it sees. */
export function nodeClass(world) {
  /** For each cell, whether its latest instance has run `preRestart`. */
  const handedOver = new WeakMap();
  const trouble = (odds) => world.stormy && world.oneIn(odds);

  class Node extends Actor {
    #self = this.ctx.self;
    #parent = this.ctx.parent;
    #stage = world.meet(stageOf(this.#self));
    #do = deedsIn(world, Node, this.ctx, this.#stage, this.#self);
    #cell = this.#stage.directory.find(this.#self.address);
    #watches = world.watchesOf(this.#self);
    #busy = false;
    #restarting = false;

    supervisorStrategy = world.pick([oneForOne, oneForOne, allForOne, restForOne])({
      decide: () => (world.stormy ? world.pick(DIRECTIVES) : 'restart'),
      ...(world.oneIn(4) && { maxRestarts: 2, within: 1000 }),
      ...(world.oneIn(4) && { backoff: { min: 10, max: 200 } }),
    });

    constructor() {
      super();
      world.checkNotStopped(this.#self);
      if (!handedOver.has(this.#cell)) world.checkNoDescendants(this.#self, 'its rebirth');
      // An instance that broke or was dropped has had its children unwatched and stopped for it.
      else if (!handedOver.get(this.#cell)) world.excuseChildren(this.#self);
      handedOver.set(this.#cell, false);
      if (trouble(40)) throw new Error('constructor');
    }

    preStart() {
      const child = world.oneIn(2) ? this.#do.spawn() : undefined;
      if (trouble(40)) throw new Mishap('preStart');
      if (trouble(80)) return this.#die();
      return world.oneIn(3) ? this.#do.ready(child) : undefined;
    }

    preRestart(error, message) {
      world.count('restart');
      this.#restarting = true;
      handedOver.set(this.#cell, true);
      if (world.oneIn(4)) return undefined;
      if (trouble(20)) throw new Error('preRestart');
      for (const child of this.ctx.children) this.#watches.delete(child.id);
      return super.preRestart(error, message);
    }

    postStop() {
      if (!this.#restarting) world.stopped(this.#self);
      if (trouble(20)) throw new Error('postStop');
      if (trouble(80)) return this.#die();
      return world.oneIn(4) && this.#parent.path !== '/user' && this.#ask(this.#parent);
    }

    onTerminated(ref) {
      world.count('notice');
      world.told(this.#self, ref);
      if (trouble(10)) throw new Error('onTerminated');
    }

    ping(number) {
      this.#take(number);
    }

    forward(number) {
      this.#take(number);
      for (let left = world.below(3); left > 0; left--) this.#do.send('tell');
    }

    async consult(number) {
      this.#take(number);
      this.#busy = true;
      await this.#ask(world.anyRef(this.#stage));
      this.#busy = false;
    }

    detach(number) {
      this.#take(number);
      return this.ctx.detach(this.#do.send('ask'));
    }

    refuse(number) {
      this.#take(number);
      throw new Rejection('no');
    }

    fail(number) {
      this.#take(number);
      throw world.oneIn(2) ? new Mishap('fail') : new Error('fail');
    }

    async failLater(number) {
      await this.consult(number);
      throw new Mishap('failLater');
    }

    spawn(number) {
      this.#take(number);
      const child = this.#do.spawn();
      if (child !== undefined && world.oneIn(2)) this.#watch(child);
      return world.oneIn(3) ? this.#do.ready(child) : undefined;
    }

    stop(number) {
      this.#take(number);
      this.#do.stop(world.anyRef(this.#stage));
    }

    async respawn(number) {
      this.#take(number);
      const child = this.ctx.children.find(({ path }) => NAMES.includes(path.split('/').at(-1)));
      if (child === undefined) return;
      await world.track(this.#stage, `the stop of ${child.path}`, this.ctx.stop(child));
      if (!isAlive(this.#stage)) return;
      if (this.ctx.children.some(({ path }) => path === child.path)) world.complain(`${child.path} is still taken`);
      this.#do.spawn(child.path.split('/').at(-1));
    }

    watch(number) {
      this.#take(number);
      this.#watch(world.anyRef(this.#stage));
    }

    unwatch(number) {
      this.#take(number);
      const address = world.pick([...this.#watches.values()]);
      if (address === undefined) return;
      this.#watches.delete(address.id);
      this.ctx.unwatch(this.#stage.refTo(address));
    }

    die(number) {
      this.#take(number);
      if (trouble(4)) this.#die();
    }

    hang(number) {
      this.#take(number);
      return world.hangs && world.stormy ? new Promise(() => {}) : undefined;
    }

    #take(number) {
      if (this.#busy) world.complain(`${this.#self.path} handles two messages at once`);
      if (this.#restarting) world.complain(`a replaced instance of ${this.#self.path} handles a message`);
      world.handled(this.#self, number);
    }

    /** With a timeout, since actors that ask at random wait for each other in circles. */
    #ask(ref) {
      return this.#do.send('ask', ref.with({ timeout: 50 }));
    }

    #watch(ref) {
      if (ref.id !== this.#self.id) this.#watches.set(ref.id, ref.address);
      this.ctx.watch(ref);
    }

    #die() {
      if (world.kills) void world.kill(this.#self);
    }
  }
  return Node;
}
