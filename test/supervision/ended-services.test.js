import { Actor, serviceKey } from 'corecast';
import { parseString } from 'corecast/hocon';
import { TestKit } from 'corecast/testkit';
import { describe, expect, test } from 'vitest';
import { seeds, singleThreaded } from '../fixtures/simulation.js';

const KEY = serviceKey('service');
const THREADS = singleThreaded(['services', 'owners', 'readers']);
const CONFIG = parseString(`corecast.loglevel = warning
  ${JSON.stringify(THREADS).slice(1, -1)}
  corecast.actor.deployment."/entities/Owner".dispatcher = owners`);

class Service extends Actor {
  id() {
    return this.ctx.self.id;
  }
}

class Owner extends Actor {
  #service = this.ctx.spawn(Service, { name: 'service', dispatcher: 'services' });

  preStart() {
    return this.ctx.receptionist.register(KEY, this.#service);
  }

  service() {
    return this.#service;
  }

  stopService() {
    return this.ctx.stop(this.#service);
  }
}

/** Ends a service in each round, and looks for it the moment that it knows of the end. */
class Reader extends Actor {
  #group = this.ctx.group(KEY);
  #told = [];
  #onEnd;

  preStart() {
    this.ctx.receptionist.subscribe(KEY, (refs) => {
      this.#told = refs;
    });
  }

  onTerminated() {
    this.#onEnd(this.#look());
  }

  round(how) {
    return this.ctx.detach(this.#round(how));
  }

  async #round(how) {
    const { ctx } = this;
    const owner =
      how === 'entity' ? ctx.entity(Owner, 'one') : ctx.spawn(Owner, { name: 'owner', dispatcher: 'owners' });
    const service = await owner.ask.service();
    const before = (await ctx.receptionist.find(KEY)).map(({ id }) => id);
    await ctx.receptionist.register(KEY, service);
    const routed = await this.#group.ask.id();
    const after = await this.#end(how, owner, service);
    await ctx.stop(owner);
    return { id: service.id, before, routed, after };
  }

  async #end(how, owner, service) {
    if (how === 'hearsay') return owner.ask.stopService().then(() => this.ctx.receptionist.find(KEY));
    const target = how.endsWith('service') ? service : owner;
    if (!how.startsWith('watch')) return this.ctx.stop(target).then(() => this.#look());
    return new Promise((resolve) => {
      this.#onEnd = resolve;
      void this.ctx.stop(this.ctx.watch(target));
    });
  }

  async #look() {
    const told = this.#told;
    const routed = this.#group.ask.id().catch(({ code }) => (code === 'NO_ROUTEE' ? [] : [code]));
    const firstTold = new Promise((resolve) => {
      const unsubscribe = this.ctx.receptionist.subscribe(KEY, (refs) => resolve(refs, unsubscribe()));
    });
    return (await Promise.all([told, routed, firstTold, this.ctx.receptionist.find(KEY)])).flat();
  }
}

describe('no reader is given a service whose end it has seen', () => {
  test.each([
    ['by a watch', 'watch service'],
    ['by an awaited stop', 'stop service'],
    ['by a watch on its parent', 'watch owner'],
    ['by an awaited stop of its parent', 'stop owner'],
    ['by an awaited stop of the entity above it', 'entity'],
    ["in another actor's answer", 'hearsay'],
  ])('%s', async (_, how) => {
    for (const seed of seeds(20)) {
      const kit = await TestKit.start({ seed, config: CONFIG });
      const reader = kit.system.spawn(Reader, { dispatcher: 'readers' });
      // Later rounds use the names again, and must find the new service.
      for (let round = 0; round < 4; round++) {
        const { id, ...seen } = await reader.ask.round(how);
        expect(seen, `seed ${seed}`).toEqual({ before: [id], routed: id, after: [] });
      }
      await kit[Symbol.asyncDispose]();
    }
  });
});

test('an actor that is registered after its end is given to no subscriber that has seen the end', async () => {
  const kit = await TestKit.start({ config: CONFIG });
  const { system } = kit;
  const told = [];
  system.receptionist.subscribe(KEY, (refs) => told.push(...refs));
  const service = system.spawn(Service, { dispatcher: 'services' });
  await system.stop(service);
  await system.receptionist.register(KEY, service);
  expect([told, await system.receptionist.find(KEY)]).toEqual([[], []]);
  await kit[Symbol.asyncDispose]();
});

test('a group keeps the services of an actor that has the name of one whose end is seen late', async () => {
  const kit = await TestKit.start({ config: CONFIG });
  const { system } = kit;
  const spawnOwner = () => system.spawn(Owner, { name: 'owner', dispatcher: 'owners' });
  const [group, first] = [system.group(KEY), spawnOwner()];
  await system.stop(first);
  const service = await spawnOwner().ask.service();
  expect(await group.ask.id()).toBe(service.id);
  await system.stop(first);
  expect(await group.ask.id()).toBe(service.id);
  await kit[Symbol.asyncDispose]();
});
