import type { MessageBody, MessageChange, Stream } from '../store/store.js';
import { storedKey } from '../store/stored-key.js';
import { decodeValue, encodeValue } from '../stored-value.js';
import { nameOf, unreadable } from './versions.js';

/** What a stored message holds. */
interface Content {
  readonly args: readonly unknown[];
  /** For a reminder that repeats. */
  readonly every?: number;
  /** At a fixed rate: the time from which its periods count. */
  readonly from?: number;
}

export type Repeat = 'never' | 'fixed-delay' | 'fixed-rate';

/** The changes to reminders and deliveries that wait for an actor's next commit. Each is given that commit's time. */
export class Outbox {
  readonly #own: Stream;
  #changes: ((time: number) => MessageChange)[] = [];

  constructor(own: Stream) {
    this.#own = own;
  }

  get empty(): boolean {
    return this.#changes.length === 0;
  }

  take(time: number): MessageChange[] | undefined {
    return this.empty ? undefined : this.#changes.splice(0).map((change) => change(time));
  }

  discard(): void {
    this.#changes = [];
  }

  /** One lane for each sender keeps its messages in order. */
  deliver(to: Stream, method: string, args: readonly unknown[]): void {
    const lane = storedKey(`from ${JSON.stringify([this.#own.type, this.#own.id])}`);
    const data = encodeValue({ args } satisfies Content, `${method}() for ${nameOf(to)}: message`);
    this.#changes.push((due) => ({ kind: 'post', to, lane, message: { due, method, data } }));
  }

  remind(key: string, now: number, ms: number, repeat: Repeat, method: string, args: readonly unknown[]): void {
    const repeats = { never: {}, 'fixed-delay': { every: ms }, 'fixed-rate': { every: ms, from: now } }[repeat];
    const data = encodeValue({ args, ...repeats } satisfies Content, `${method}() for ${nameOf(this.#own)}: reminder`);
    const message = { due: Math.ceil(now + ms), method, data };
    this.cancel(key);
    this.#changes.push(() => ({ kind: 'post', to: this.#own, lane: laneOf(key), message }));
  }

  cancel(key: string): void {
    this.#changes.push(() => ({ kind: 'clear', lane: laneOf(key) }));
  }

  /** Has the next commit remove a message that the actor is about to handle. Returns its arguments. */
  consume(number: number, method: string, { lane, data }: MessageBody): unknown[] {
    const { args, every, from } = this.#read(method, data);
    this.#changes.push(() => ({ kind: 'remove', lane, number }));
    if (every !== undefined) {
      const next = (time: number): number => time + every - (from === undefined ? 0 : (time - from) % every);
      const to = this.#own;
      this.#changes.push((time) => ({ kind: 'post', to, lane, message: { due: Math.ceil(next(time)), method, data } }));
    }
    return [...args];
  }

  #read(method: string, data: string): Content {
    try {
      return decodeValue(data) as Content;
    } catch (cause) {
      throw unreadable(`The stored ${method}() for ${nameOf(this.#own)}`, cause);
    }
  }
}

function laneOf(key: string): string {
  return storedKey(`reminder ${key}`);
}
