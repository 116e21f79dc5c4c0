/** Whole members, with the real entities, gateway and membership, on simulated threads and a simulated network. */
import { Actor, type ActorSystem } from '@corecast/core';
import { engineOf } from '@corecast/core/remote';
import { parseString } from '@corecast/hocon';
import { TestKit } from '@corecast/testkit';
import { onTestFinished } from 'vitest';
import { Dice } from '../../testkit/src/dice.js';
import { Life } from '../src/life.js';
import type { Nats } from '../src/transport/nats.js';
import { Types } from '../src/types.js';
import { Client, Network } from './hand-over-network.js';

export const LEASE_MS = 2000;
const STEP_MS = 10;

export interface Member {
  readonly name: string;
  readonly kit: TestKit;
  readonly system: ActorSystem;
  readonly life: Life;
  readonly client: Client;
  /** Its events of membership. */
  readonly heard: string[];
  readonly joined: Promise<void>;
}

/** Each thread has to wait for this class when it first meets it. */
export class Parcel {
  static module = import.meta.url;
  static typeName = 'parcel';
  readonly weight = 1;
}

let world: World;

/** The simulated threads share the test's memory, so it keeps its records there. */
export class Tally extends Actor<Tally> {
  static module = import.meta.url;
  readonly #id: string;
  readonly #member = this.ctx.config.getString('corecast.cluster.member');

  constructor(id: string) {
    super();
    this.#id = id;
    const rival = world.live.get(id);
    if (rival !== undefined) world.faults.push(`${id} starts on ${this.#member} while it lives on ${rival}`);
    world.live.set(id, this.#member);
  }

  note(sender: string, number: number, how?: unknown): unknown {
    world.handled.push({ id: this.#id, sender, number, member: this.#member });
    if (how === 'slowly') return world.network.sleep(30);
    if (how === 'detached') return this.ctx.detach(world.network.sleep(150));
    if (how === 'and stop') this.ctx.stop();
    if (how === 'and stash') {
      this.ctx.become({ note: 'stash' });
      this.ctx.timers.once('open', 200).open();
    }
    return undefined;
  }

  open(): void {
    this.ctx.become({});
  }

  protected override async postStop(): Promise<void> {
    if (world.dice.oneIn(2)) await world.network.sleep(30);
    world.live.delete(this.#id);
  }
}

export class World {
  readonly dice: Dice;
  readonly network: Network;
  readonly members: Member[] = [];
  /** The member of each entity that has an activation. */
  readonly live = new Map<string, string>();
  readonly handled: { id: string; sender: string; number: number; member: string }[] = [];
  readonly faults: string[] = [];

  constructor(seed: number) {
    this.dice = new Dice(seed);
    this.network = new Network(this.dice);
    world = this;
  }

  /** Begins to join. Only `run` and `until` move time. */
  async add(name: string): Promise<Member> {
    const config = parseString(`corecast { cores = 2, cluster { member = ${name}, lease = ${LEASE_MS}ms } }`);
    const ignore = (): void => {};
    const error = (_: unknown, message: string): void => void this.faults.push(message);
    const logger = { trace: ignore, debug: ignore, info: ignore, warn: ignore, error, fatal: error };
    const kit = await TestKit.start({ config, logger, seed: Math.floor(this.dice.fraction() * 2 ** 31) });
    const { system } = kit;
    const client = new Client(this.network);
    const life = new Life(
      engineOf(system),
      client as object as Nats,
      new Types({ types: [Tally, Parcel] }),
      name,
      system,
    );
    const heard: string[] = [];
    for (const topic of ['memberJoined', 'memberLeft', 'memberLost'] as const) {
      system.events.subscribe(topic, (member) => void heard.push(`${topic} ${member.name}`));
    }
    const member = { name, kit, system, life, client, heard, joined: life.join(Infinity) };
    member.joined.catch(ignore);
    this.members.push(member);
    onTestFinished(async () => {
      await life.close();
      await this.#finish(kit);
    });
    return member;
  }

  async run(ms: number, eachStep?: () => void): Promise<void> {
    for (let left = ms; left > 0; left -= STEP_MS) {
      eachStep?.();
      this.network.advance(STEP_MS);
      for (const { kit } of this.members) await kit.advance(STEP_MS);
    }
  }

  async until(what: string, holds: () => boolean): Promise<void> {
    const deadline = this.network.now + 20 * LEASE_MS;
    while (!holds()) {
      if (this.network.now > deadline) throw new Error(`It never came about that ${what}: ${this.network.text}`);
      await this.run(STEP_MS);
    }
  }

  /** Until the members that have not ended are the cluster, and each knows that. */
  settle(): Promise<void> {
    return this.until('the cluster settled', () => {
      const open = this.members.filter(({ life }) => !life.closed);
      return open.every(({ life }) => {
        const { state, rebalancing, members, held } = life.stats();
        return state === 'up' && !rebalancing && members.length === open.length && held === 0;
      });
    });
  }

  async #finish(kit: TestKit): Promise<void> {
    let ended = false;
    void kit.system.terminate().then(() => {
      ended = true;
    });
    while (!ended) {
      this.network.advance(STEP_MS);
      await kit.advance(STEP_MS);
    }
  }
}
