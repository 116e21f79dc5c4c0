import { expect, test } from 'vitest';
import { LEASE_MS, type Member, Recorder, SimulatedCluster, Weight } from './fixtures/simulated-cluster.js';

const IDS = Array.from({ length: 12 }, (_, index) => `id-${index}`);
const HOWS = ['slowly', 'slowly', 'and stash', new Weight(), ...Array(16).fill(undefined)];
/** Raise it to search further. */
const SEEDS = Array.from({ length: Number(process.env.CORECAST_RUNS ?? 8) }, (_, index) => index + 1);

/** Tells and asks from every member that is not leaving, while members come and go. */
class Traffic {
  sent = 0;
  open = 0;
  readonly failures: string[] = [];
  readonly staying: Member[] = [];
  readonly #cluster: SimulatedCluster;

  constructor(cluster: SimulatedCluster) {
    this.#cluster = cluster;
  }

  readonly send = (): void => {
    const { rng } = this.#cluster;
    for (const { system, name } of this.staying) {
      const id = rng.pick(IDS);
      // A stop would fail the detached work, so no entity has both.
      const rarely = IDS.indexOf(id) % 2 === 0 ? 'detached' : 'and stop';
      const [ref, how] = [system.entity(Recorder, id), rng.oneIn(12) ? rarely : rng.pick(HOWS)];
      if (rng.oneIn(2)) {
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
    this.staying.push(await this.#cluster.add(`m${this.#cluster.members.length}`));
  }

  /** Picks an admitted member to leave, unless it is the last, so that some member always hosts the entities. */
  take(): Member | undefined {
    const admitted = this.staying.filter(({ node }) => node.stats().state === 'up');
    if (admitted.length < 2) return undefined;
    return this.staying.splice(this.staying.indexOf(this.#cluster.rng.pick(admitted)), 1)[0];
  }

  async churn(): Promise<void> {
    const { rng } = this.#cluster;
    if (this.staying.length < 4 && rng.oneIn(2)) await this.join();
    else void this.take()?.node.leave();
    await this.#cluster.run(rng.pick([0, 30, 150, 600, 1200]), this.send);
  }

  async end(): Promise<void> {
    await this.#cluster.settle();
    await this.#cluster.until('every ask settled', () => this.open === 0);
  }
}

function outOfOrder({ handled }: SimulatedCluster): unknown[] {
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
    const cluster = new SimulatedCluster(seed);
    const traffic = new Traffic(cluster);
    await traffic.join();
    await traffic.join();
    for (let round = 0; round < 12; round++) await traffic.churn();
    await traffic.end();
    await cluster.until(
      'every message was handled',
      () => cluster.handled.length >= traffic.sent - traffic.failures.length,
    );

    expect([...cluster.faults, ...traffic.failures, ...outOfOrder(cluster)]).toEqual([]);
    expect(cluster.handled).toHaveLength(traffic.sent);
    expect(cluster.members.flatMap(({ events }) => events).filter((event) => event.startsWith('memberLost'))).toEqual(
      [],
    );
    expect(new Set(cluster.handled.map(({ id, member }) => id + member)).size).toBeGreaterThan(IDS.length);
  },
);

test.each(SEEDS)(
  'losses among them repeat nothing, keep the order, and never double an entity (seed %i)',
  async (seed) => {
    const cluster = new SimulatedCluster(seed);
    const { rng, network } = cluster;
    const traffic = new Traffic(cluster);
    for (let count = 0; count < 3; count++) await traffic.join();
    await cluster.settle();
    for (let round = 0; round < 10; round++) {
      const { client } = rng.pick(cluster.members.filter(({ node }) => !node.closed));
      if (round > 0 && rng.oneIn(2)) {
        client.answersToLose = 2;
      } else if (client.cut === 'nothing') {
        client.cut = rng.pick(['leases', 'all'] as const);
        // Within the lease, between its lapse and the removal, and well past that.
        network.after(LEASE_MS * (round === 0 ? 2.5 : rng.pick([0.3, 0.7, 0.8, 2])), () => {
          client.cut = 'nothing';
        });
      }
      await traffic.churn();
      await cluster.run(200, traffic.send);
    }
    await cluster.until('all were connected', () => cluster.members.every(({ client }) => client.cut === 'nothing'));
    await traffic.end();
    expect([...cluster.faults, ...outOfOrder(cluster)]).toEqual([]);
    expect(cluster.members.flatMap(({ events }) => events)).toContainEqual(expect.stringMatching(/^memberLost/));

    let answers = 0;
    for (const { system, name } of traffic.staying) {
      for (const id of IDS)
        void system
          .entity(Recorder, id)
          .ask.note(name, traffic.sent++)
          .then(() => answers++);
    }
    await cluster.until('every entity answered every member', () => answers === IDS.length * traffic.staying.length);
  },
);

test('a member that was admitted and removed unawares comes back under a new id', async () => {
  const cluster = new SimulatedCluster(1);
  const a = await cluster.add('a');
  await cluster.settle();
  const b = await cluster.add('b');
  b.client.answersToLose = 1000;
  await cluster.until('b was admitted', () => cluster.network.table!.members.length === 2);
  const { id } = cluster.network.table!.members[1]!;
  b.client.cut = 'all';
  await cluster.until('b was removed', () => a.events.includes('memberLost b'));
  Object.assign(b.client, { cut: 'nothing', answersToLose: 0 });
  await cluster.settle();
  expect(a.node.members[1]!.id).not.toBe(id);
});

test('nobody is removed for a time in which the table could be read and not written', async () => {
  const cluster = new SimulatedCluster(1);
  const members = [await cluster.add('a'), await cluster.add('b'), await cluster.add('c')];
  await cluster.settle();
  for (const { client } of members) client.write = () => Promise.reject(new Error('no quorum'));
  await cluster.run(2 * LEASE_MS);
  expect(members.map(({ node }) => node.stats().state)).toEqual(['no-lease', 'no-lease', 'no-lease']);
  for (const { client } of members) Reflect.deleteProperty(client, 'write');
  await cluster.settle();
  expect(members.flatMap(({ events }) => events).filter((event) => !event.startsWith('memberJoined'))).toEqual([]);
});

test('members that find the table gone wait until the leases that it held have run out', async () => {
  const cluster = new SimulatedCluster(1);
  const traffic = new Traffic(cluster);
  for (let count = 0; count < 3; count++) await traffic.join();
  await cluster.settle();
  await cluster.run(200, traffic.send);
  const { client } = cluster.members[0]!;
  client.cut = 'all';
  Object.assign(cluster.network, { text: undefined, revision: 0 });
  await cluster.run(2 * LEASE_MS, traffic.send);
  client.cut = 'nothing';
  await traffic.end();
  expect([...cluster.faults, ...outOfOrder(cluster)]).toEqual([]);
  for (const { name, events } of cluster.members) expect(events).toContain(`memberLost ${name}`);
});
