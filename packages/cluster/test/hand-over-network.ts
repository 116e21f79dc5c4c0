import type { Dice } from '../../testkit/src/dice.js';
import { parseRoster, type Roster } from '../src/membership/roster.js';
import type { NatsListener } from '../src/transport/nats.js';

const REQUEST_TIMEOUT_MS = 200;

/** Stands in for NATS, in virtual time. It delays all, and loses or repeats some of what NATS may. */
export class Network {
  now = 0;
  text: string | undefined;
  revision = 0;
  readonly dice: Dice;
  readonly clients = new Set<Client>();
  #agenda: { readonly at: number; readonly act: () => void }[] = [];

  constructor(dice: Dice) {
    this.dice = dice;
  }

  get roster(): Roster | undefined {
    return this.text === undefined ? undefined : parseRoster(this.text);
  }

  after(ms: number, act: () => void): void {
    this.#agenda.push({ at: this.now + ms, act });
  }

  sleep(ms: number): Promise<void> {
    return new Promise((resolve) => this.after(ms, resolve));
  }

  advance(ms: number): void {
    this.now += ms;
    const due = this.#agenda.filter(({ at }) => at <= this.now);
    this.#agenda = this.#agenda.filter(({ at }) => at > this.now);
    for (const { act } of due) act();
  }
}

/** One member's connections. */
export class Client {
  readonly maxPayload = 1024;
  /** The leases' connection and the messages' can fail apart. */
  cut: 'nothing' | 'leases' | 'all' = 'nothing';
  /** How many of the next writes take effect and get no answer. */
  answersToLose = 0;
  readonly #network: Network;
  /** Some members are much further away than others. */
  readonly #delayMs: number;
  readonly #arrivals = new Map<Client, number>();
  #instance = '';
  #listener: NatsListener | undefined;

  constructor(network: Network) {
    this.#network = network;
    this.#delayMs = network.dice.pick([5, 5, 20, 60]);
  }

  async listen(instance: string, listener: NatsListener): Promise<void> {
    this.#instance = instance;
    this.#listener = listener;
    this.#network.clients.add(this);
  }

  publish(recipient: string, batch: Uint8Array): void {
    const { clients, dice, now } = this.#network;
    const to = [...clients].find((each) => recipient.startsWith(each.#instance));
    if (to === undefined || this.cut === 'all' || dice.oneIn(200)) return;
    const at = Math.max(this.#arrivals.get(to) ?? 0, now + dice.fraction() * (this.#delayMs + to.#delayMs));
    const copy = Uint8Array.from(batch);
    this.#arrivals.set(to, at);
    for (let times = dice.oneIn(50) ? 2 : 1; times > 0; times--) {
      this.#network.after(at - now, () => to.cut === 'all' || to.#listener?.receive(recipient, copy));
    }
  }

  read() {
    return this.#request(() => ({ roster: this.#network.roster, revision: this.#network.revision }), false);
  }

  write(roster: Roster, revision: number): Promise<boolean> {
    const [network, text] = [this.#network, JSON.stringify(roster)];
    const write = (): boolean => {
      if (network.revision !== revision) return false;
      network.text = text;
      network.revision++;
      return true;
    };
    return this.#request(write, this.answersToLose-- > 0);
  }

  announce(): void {
    const { clients, dice } = this.#network;
    for (const each of clients) {
      if (!dice.oneIn(10)) this.#network.after(dice.fraction() * each.#delayMs, () => each.#listener?.rosterChanged());
    }
  }

  async flush(): Promise<void> {}

  async close(): Promise<void> {
    this.#listener = undefined;
    this.#network.clients.delete(this);
  }

  async #request<T>(serve: () => T, losesAnswer: boolean): Promise<T> {
    const network = this.#network;
    const travel = async (lost: boolean): Promise<void> => {
      await network.sleep(network.dice.fraction() * 10);
      if (this.cut === 'nothing' && !lost) return;
      await network.sleep(REQUEST_TIMEOUT_MS);
      throw new Error('timeout');
    };
    await travel(false);
    const answer = serve();
    await travel(losesAnswer);
    return answer;
  }
}
