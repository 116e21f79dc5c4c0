import { expect, test } from 'vitest';
import { LEASE_MS, type Member, Parcel, Tally, World } from './hand-over-world.js';

const IDS = Array.from({ length: 12 }, (_, index) => `id-${index}`);
const HOWS = ['slowly', 'slowly', 'and stash', new Parcel(), ...Array(16).fill(undefined)];
/** Raise it to search further. */
const SEEDS = Array.from({ length: Number(process.env.CORECAST_RUNS ?? 8) }, (_, index) => index + 1);

/** Tells and asks from every member that is not leaving, while members come and go. */
class Traffic {
  sent = 0;
  open = 0;
  readonly failures: string[] = [];
  readonly staying: Member[] = [];
  readonly #world: World;

  constructor(world: World) {
    this.#world = world;
  }

  readonly send = (): void => {
    const { dice } = this.#world;
    for (const { system, name } of this.staying) {
      const id = dice.pick(IDS);
      // A stop would fail the detached work, so no entity has both.
      const rarely = IDS.indexOf(id) % 2 === 0 ? 'detached' : 'and stop';
      const [ref, how] = [system.entity(Tally, id), dice.oneIn(12) ? rarely : dice.pick(HOWS)];
      if (dice.oneIn(2)) {
        ref.tell.note(name, this.sent++, how);
        continue;
      }
      this.open++;
      void ref
        .with({ timeout: 10 * LEASE_MS })
        .ask.note(name, this.sent++, how)
        .catch((error) => this.failures.push(`${error.code} ${error.message}`))
        .finally(() => this.open--);
    }
  };

  async join(): Promise<void> {
    this.staying.push(await this.#world.add(`m${this.#world.members.length}`));
  }

  /** Of those that have been admitted, so that some member always hosts. */
  take(): Member | undefined {
    const admitted = this.staying.filter(({ life }) => life.stats().state === 'up');
    if (admitted.length < 2) return undefined;
    return this.staying.splice(this.staying.indexOf(this.#world.dice.pick(admitted)), 1)[0];
  }

  async churn(): Promise<void> {
    const { dice } = this.#world;
    if (this.staying.length < 4 && dice.oneIn(2)) await this.join();
    else void this.take()?.life.leave();
    await this.#world.run(dice.pick([0, 30, 150, 600, 1200]), this.send);
  }

  async end(): Promise<void> {
    await this.#world.settle();
    await this.#world.until('every ask settled', () => this.open === 0);
  }
}

function outOfOrder({ handled }: World): unknown[] {
  const last = new Map<string, number>();
  return handled.filter(({ id, sender, number }) => {
    const before = last.get(`${id} ${sender}`) ?? -1;
    last.set(`${id} ${sender}`, number);
    return number <= before;
  });
}

test.each(SEEDS)(
  'joins and leaves lose nothing, keep the order, and never double an entity (seed %i)',
  async (seed) => {
    const world = new World(seed);
    const traffic = new Traffic(world);
    await traffic.join();
    await traffic.join();
    for (let round = 0; round < 12; round++) await traffic.churn();
    await traffic.end();
    await world.until(
      'every message was handled',
      () => world.handled.length >= traffic.sent - traffic.failures.length,
    );

    expect([...world.faults, ...traffic.failures, ...outOfOrder(world)]).toEqual([]);
    expect(world.handled).toHaveLength(traffic.sent);
    expect(world.members.flatMap(({ heard }) => heard).filter((event) => event.startsWith('memberLost'))).toEqual([]);
    expect(new Set(world.handled.map(({ id, member }) => id + member)).size).toBeGreaterThan(IDS.length);
  },
);

test.each(SEEDS)(
  'losses among them repeat nothing, keep the order, and never double an entity (seed %i)',
  async (seed) => {
    const world = new World(seed);
    const { dice, network } = world;
    const traffic = new Traffic(world);
    for (let count = 0; count < 3; count++) await traffic.join();
    await world.settle();
    for (let round = 0; round < 10; round++) {
      const { client } = dice.pick(world.members.filter(({ life }) => !life.closed));
      if (round > 0 && dice.oneIn(2)) {
        client.answersToLose = 2;
      } else if (client.cut === 'nothing') {
        client.cut = dice.pick(['leases', 'all'] as const);
        // Within the lease, between its lapse and the strike, and well past that.
        network.after(LEASE_MS * (round === 0 ? 2.5 : dice.pick([0.3, 0.7, 0.8, 2])), () => {
          client.cut = 'nothing';
        });
      }
      await traffic.churn();
      await world.run(200, traffic.send);
    }
    await world.until('all were connected', () => world.members.every(({ client }) => client.cut === 'nothing'));
    await traffic.end();
    expect([...world.faults, ...outOfOrder(world)]).toEqual([]);
    expect(world.members.flatMap(({ heard }) => heard)).toContainEqual(expect.stringMatching(/^memberLost/));

    let answers = 0;
    for (const { system, name } of traffic.staying) {
      for (const id of IDS)
        void system
          .entity(Tally, id)
          .ask.note(name, traffic.sent++)
          .then(() => answers++);
    }
    await world.until('every entity answered every member', () => answers === IDS.length * traffic.staying.length);
  },
);

test('a member that was admitted and struck unawares comes back under a new id', async () => {
  const world = new World(1);
  const a = await world.add('a');
  await world.settle();
  const b = await world.add('b');
  b.client.answersToLose = 1000;
  await world.until('b was admitted', () => world.network.roster!.members.length === 2);
  const { id } = world.network.roster!.members[1]!;
  b.client.cut = 'all';
  await world.until('b was struck', () => a.heard.includes('memberLost b'));
  Object.assign(b.client, { cut: 'nothing', answersToLose: 0 });
  await world.settle();
  expect(a.life.members[1]!.id).not.toBe(id);
});

test('nobody is struck for a time in which the roster could be read and not written', async () => {
  const world = new World(1);
  const members = [await world.add('a'), await world.add('b'), await world.add('c')];
  await world.settle();
  for (const { client } of members) client.write = () => Promise.reject(new Error('no quorum'));
  await world.run(2 * LEASE_MS);
  expect(members.map(({ life }) => life.stats().state)).toEqual(['no-lease', 'no-lease', 'no-lease']);
  for (const { client } of members) Reflect.deleteProperty(client, 'write');
  await world.settle();
  expect(members.flatMap(({ heard }) => heard).filter((event) => !event.startsWith('memberJoined'))).toEqual([]);
});

test('members that find the roster gone wait until the leases that it held have run out', async () => {
  const world = new World(1);
  const traffic = new Traffic(world);
  for (let count = 0; count < 3; count++) await traffic.join();
  await world.settle();
  await world.run(200, traffic.send);
  const { client } = world.members[0]!;
  client.cut = 'all';
  Object.assign(world.network, { text: undefined, revision: 0 });
  await world.run(2 * LEASE_MS, traffic.send);
  client.cut = 'nothing';
  await traffic.end();
  expect([...world.faults, ...outOfOrder(world)]).toEqual([]);
  for (const { name, heard } of world.members) expect(heard).toContain(`memberLost ${name}`);
});
