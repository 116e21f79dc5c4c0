import { setTimeout as sleep } from 'node:timers/promises';
import { Collector } from '../../../fixtures/system.js';

const named = (prefix) => Array.from({ length: 12 }, (_, index) => `${prefix}-${index}`);
/** Only the first ask others, and only the second, so no two wait for each other. */
const [FRONT, BACK] = [named('front'), named('back')];
export const IDS = [...FRONT, ...BACK, 'singleton'];

const LANES = 4;
const BURST = 3;
/** These keep the load modest. No test depends on them. */
const REST_MS = 10;
const DRIP_MS = 150;
const MAX_COMMANDS = 200_000;

/** Commands through each member, in bursts to one entity, so that mailboxes are not empty and order can be checked. */
export class Load {
  /** By number, and so in the order of their sending. Each has its `sender`, its `id`, and at last its `outcome`. */
  commands = [];
  #acknowledged = new Collector();
  #lanes = new Map();
  #bursts = 0;

  through(member) {
    const state = { on: true, sender: `${member.name} ${this.commands.length}` };
    const lanes = Array.from({ length: LANES }, () => this.#run(member, state));
    state.ended = Promise.all([...lanes, this.#drip(member, state)]);
    this.#lanes.set(member, state);
  }

  /** Resolves once all their asks have settled. */
  async stop(members = [...this.#lanes.keys()]) {
    const states = members.map((member) => this.#lanes.get(member));
    for (const state of states) state.on = false;
    await Promise.all(states.map(({ ended }) => ended));
  }

  /** Resolves once every entity has acknowledged a command that is sent from now on. */
  async servedAll() {
    const first = this.commands.length;
    for (const id of IDS) await this.#acknowledged.find((command) => command.number >= first && command.id === id);
  }

  /** How many commands have ended in each way. */
  get tally() {
    const tally = {};
    for (const { outcome } of this.commands) {
      const how = outcome?.code ?? (outcome ? 'acknowledged' : 'unsettled');
      tally[how] = (tally[how] ?? 0) + 1;
    }
    return tally;
  }

  async #run(member, state) {
    while (this.#goesOn(member, state)) {
      const id = IDS[this.#bursts++ % IDS.length];
      await Promise.all(Array.from({ length: BURST }, () => this.#send(member, state.sender, id)));
      await sleep(REST_MS);
    }
  }

  /** The lanes of a member that is cut off soon all wait for the others, and would leave its own entities in peace. */
  async #drip(member, state) {
    while (this.#goesOn(member, state)) {
      await this.#send(member, state.sender, 'singleton');
      await sleep(DRIP_MS);
    }
  }

  #goesOn(member, state) {
    return state.on && member.running && this.commands.length < MAX_COMMANDS;
  }

  async #send(member, sender, id) {
    const number = this.commands.length;
    const command = { number, sender, id };
    this.commands.push(command);
    const message = FRONT.includes(id) && number % 2 ? ['refer', number, BACK[number % 11]] : ['book', number];
    command.outcome = await member.call('ask', id, ...message);
    if (command.outcome.value !== undefined) this.#acknowledged.add(command);
  }
}
