import { expect, vi } from 'vitest';
import { audit, falsified, storedEvents } from './audit.js';
import { IDS, Load } from './load.js';
import { Member } from './member.js';

export const NAMES = ['a', 'b', 'c'];
export const PATIENTLY = { timeout: 120_000, interval: 50 };
/** Enough that a fault meets entities that are warm and busy. */
const ROUNDS = 3;

/** Three members under load, with one database. */
export class Scene {
  /** The latest process of each name. */
  members = {};
  load = new Load();
  #all = [];
  #database;
  #configOf;

  /** @param configOf gives a member's own config, with its NATS servers */
  static async start(postgres, configOf) {
    const scene = new Scene(await postgres.createDatabase(), configOf);
    // In turn, since the singleton goes by age.
    for (const name of NAMES) await scene.add(name);
    await scene.whole();
    return scene;
  }

  constructor(database, configOf) {
    this.#database = database;
    this.#configOf = configOf;
  }

  async add(name) {
    const member = await Member.start(
      name,
      `corecast {
        cores = 2
        ask-timeout = 8s
        cluster { lease = 4s, join-timeout = 120s }
        persistence { journal = postgres, postgres.url = "${this.#database}", timeout = 3s }
      }
      ${this.#configOf(name)}`,
    );
    this.members[name] = member;
    this.#all.push(member);
    this.load.through(member);
  }

  /** Resolves once those members are the cluster, each hosts something, and every entity has stored a new command. */
  async whole(names = NAMES) {
    await vi.waitFor(async () => {
      for (const name of names) {
        const { value } = await this.members[name].call('standing');
        expect(value).toMatchObject({ state: 'up', rebalancing: false, malformed: 0 });
        expect(value.members.map((member) => member.name).sort()).toEqual(names);
      }
      const places = await Promise.all(IDS.map((id) => this.members[names[0]].call('ask', id, 'where')));
      expect([...new Set(places.map(({ value }) => value))].sort()).toEqual(names);
    }, PATIENTLY);
    for (let round = 0; round < ROUNDS; round++) await this.load.servedAll();
  }

  /** A starved machine may have moved it from the first member. */
  keeperOfSingleton() {
    return vi.waitUntil(async () => (await this.members.a.call('ask', 'singleton', 'where')).value, PATIENTLY);
  }

  /** Ends the load and the members, and audits the store. Returns the counts. */
  async finish() {
    await this.load.stop();
    await Promise.all(this.#all.filter(({ running }) => running).map((member) => member.terminate()));
    const events = await storedEvents(this.#database);
    const records = { events, commands: this.load.commands, spells: this.#all.flatMap(({ spells }) => spells) };
    const { tally } = this.load;
    expect(tally.unsettled).toBeUndefined();
    expect(audit(records)).toEqual([]);
    for (const [kind, falsehood] of Object.entries(falsified(records))) {
      expect(audit(falsehood)).toContainEqual(expect.stringMatching(`^${kind}:`));
    }
    const activations = new Set(events.map(({ activation }) => activation)).size;
    console.log(expect.getState().currentTestName, JSON.stringify({ ...tally, events: events.length, activations }));
    return { tally, events };
  }
}
