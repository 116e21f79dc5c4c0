/**
 * Stops the entities that are to leave this member, and keeps the messages of each in order until it has stopped.
 *
 * What an entity leaves unhandled, in its stash or for lack of time, is older than all that has come for it since. So
 * its thread sends that back to an address of its own, and it goes on first.
 */
import { MemberLostError } from '@corecast/core';
import {
  type Address,
  type Envelope,
  EVICT,
  entityAbove,
  foreignAddress,
  PASSIVATE,
  STOP_IN_TURN,
  type Stage,
  settlesWithin,
} from '@corecast/core/remote';
import { HeldMessages, type Waiting } from './held-messages.js';

/** No entity's path can end so. */
const BACK = '#back';

interface Eviction {
  readonly returned: HeldMessages;
  readonly later: HeldMessages;
  readonly ended: Promise<void>;
}

export class Evictions {
  readonly #stage: Stage;
  readonly #release: (waiting: readonly Waiting[]) => void;
  readonly #byPath = new Map<string, Eviction>();

  /** @param release gets an entity's messages once it has stopped */
  constructor(stage: Stage, release: (waiting: readonly Waiting[]) => void) {
    this.#stage = stage;
    this.#release = release;
  }

  get held(): number {
    return [...this.#byPath.values()].reduce((sum, { returned, later }) => sum + returned.size + later.size, 0);
  }

  /** Where new messages wait, if the entity is being evicted. */
  queueOf(path: string): HeldMessages | undefined {
    return this.#byPath.size > 0 ? this.#byPath.get(path)?.later : undefined;
  }

  /** Resolves once it has stopped, and its messages are released. */
  evict(path: string): Promise<void> {
    let eviction = this.#byPath.get(path);
    if (eviction === undefined) {
      const end = (): void => {
        if (this.#byPath.get(path) !== eviction) return;
        this.#byPath.delete(path);
        this.#release(takeMessages(eviction!));
      };
      // Not on this stack: an entity on this thread could send its messages back before there is a place for them.
      const stopped = Promise.resolve().then(() => this.#stopInTurn(path));
      const queue = (): HeldMessages => new HeldMessages(this.#stage, 'the entity to move');
      eviction = { returned: queue(), later: queue(), ended: stopped.then(end) };
      this.#byPath.set(path, eviction);
    }
    return eviction.ended;
  }

  stopNow(path: string): Promise<void> {
    return this.#ask(this.#homeOf(path), PASSIVATE, []);
  }

  /** Says whether the message is one that has come back. It has been dealt with then. */
  takeBack(envelope: Envelope): boolean {
    const { to, method, awaited } = envelope;
    if (!to.stem.endsWith(BACK)) return false;
    const path = to.stem.slice(0, -BACK.length);
    const eviction = this.#byPath.get(path);
    envelope.to = foreignAddress(path);
    if (method === STOP_IN_TURN) {
      envelope.resolve(undefined);
    } else if (eviction !== undefined) {
      eviction.returned.add(envelope, false);
    } else {
      const what = `${path} did not handle ${method.name}(): its member is out of the cluster`;
      this.#stage.reports.deadLetter(envelope, 'member-lost', awaited && new MemberLostError(what));
    }
    return true;
  }

  /** Forgets them all, and returns their messages. */
  abandon(): Waiting[] {
    const waiting = [...this.#byPath.values()].flatMap(takeMessages);
    this.#byPath.clear();
    return waiting;
  }

  /** It never gives up on a thread that is stuck, for the entity must not be live twice. */
  async #stopInTurn(path: string): Promise<void> {
    const { clock, settings, reports } = this.#stage;
    const { handOverMs } = settings.cluster;
    const [home, args] = [this.#homeOf(path), [EVICT, path + BACK]];
    const stopped = this.#ask(home, STOP_IN_TURN, args);
    if (!(await settlesWithin(clock, handOverMs, stopped))) {
      const what = `${path} has not finished its work within hand-over-timeout (${handOverMs} ms), and is stopped`;
      reports.log('warn', { actor: path }, what);
      await Promise.all([stopped, this.#ask(home, PASSIVATE, args)]);
    }
    // What has come back may be waiting in the gateway for a class to load. This queues behind it.
    await this.#ask(foreignAddress(path + BACK), STOP_IN_TURN, []);
  }

  /** A rejection too means that the activation is gone. */
  async #ask(to: Address, how: typeof PASSIVATE, args: unknown[]): Promise<void> {
    await this.#stage.asks.send(to, how, args, { timeout: Infinity }).catch(() => {});
  }

  /** Of one that is live, and so of a known type, though perhaps only an earlier join has listed it. */
  #homeOf(path: string): Address {
    const { entities } = this.#stage;
    return entities.lodge(entities.typeOf(path)!, entityAbove(path)!.id, path);
  }
}

function takeMessages({ returned, later }: Eviction): Waiting[] {
  return [...returned.take(), ...later.take()];
}
