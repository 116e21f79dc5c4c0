/**
 * Stops the entities that have to leave this member, and buffers the messages of each until it has stopped.
 *
 * What an entity leaves unhandled, in its stash or for lack of time, is older than all that has arrived for it since.
 * So its thread returns those messages to a special address, and they are released first.
 */
import { MemberLostError } from '@corecast/core';
import {
  type Address,
  Entities,
  type Envelope,
  EVICT,
  entityAbove,
  PASSIVATE,
  remoteAddress,
  STOP_IN_TURN,
  settlesWithin,
  type ThreadRuntime,
} from '@corecast/core/internal';
import { type BufferedMessage, MessageBuffer } from '../remoting/message-buffer.js';

/** Makes an entity's path into its return address. No real path contains `#`. */
const RETURN_SUFFIX = '#back';

interface Eviction {
  readonly returned: MessageBuffer;
  readonly arrived: MessageBuffer;
  readonly ended: Promise<void>;
}

export class Evictions {
  readonly #runtime: ThreadRuntime;
  readonly #release: (messages: readonly BufferedMessage[]) => void;
  readonly #byPath = new Map<string, Eviction>();

  /** @param release receives an entity's messages once it has stopped */
  constructor(runtime: ThreadRuntime, release: (messages: readonly BufferedMessage[]) => void) {
    this.#runtime = runtime;
    this.#release = release;
  }

  get bufferedCount(): number {
    return [...this.#byPath.values()].reduce((sum, { returned, arrived }) => sum + returned.size + arrived.size, 0);
  }

  /** The buffer for an entity's new messages, if it is being evicted. */
  bufferOf(path: string): MessageBuffer | undefined {
    return this.#byPath.size > 0 ? this.#byPath.get(path)?.arrived : undefined;
  }

  /** Resolves once the entity has stopped and its messages have been released. */
  evict(path: string): Promise<void> {
    let eviction = this.#byPath.get(path);
    if (eviction === undefined) {
      const end = (): void => {
        if (this.#byPath.get(path) !== eviction) return;
        this.#byPath.delete(path);
        this.#release(takeMessages(eviction!));
      };
      // Deferred, since an entity on this thread could return its messages before their buffer exists.
      const stopped = Promise.resolve().then(() => this.#stopInTurn(path));
      const newBuffer = (): MessageBuffer => new MessageBuffer(this.#runtime, 'the entity to move');
      eviction = { returned: newBuffer(), arrived: newBuffer(), ended: stopped.then(end) };
      this.#byPath.set(path, eviction);
    }
    return eviction.ended;
  }

  stopNow(path: string): Promise<void> {
    return this.#ask(this.#localAddressOf(path), PASSIVATE, []);
  }

  /** Takes the message if an evicted entity has returned it, and says whether it did. */
  acceptReturned(envelope: Envelope): boolean {
    const { to, method, awaited } = envelope;
    if (!to.basePath.endsWith(RETURN_SUFFIX)) return false;
    const path = to.basePath.slice(0, -RETURN_SUFFIX.length);
    const eviction = this.#byPath.get(path);
    envelope.to = remoteAddress(path);
    if (method === STOP_IN_TURN) {
      envelope.resolve(undefined);
    } else if (eviction !== undefined) {
      eviction.returned.add(envelope, false);
    } else {
      const what = `${path} did not handle ${method.name}(): its member is out of the cluster`;
      this.#runtime.reporter.deadLetter(envelope, 'member-lost', awaited && new MemberLostError(what));
    }
    return true;
  }

  /** Forgets all evictions, and returns their messages. */
  clear(): BufferedMessage[] {
    const messages = [...this.#byPath.values()].flatMap(takeMessages);
    this.#byPath.clear();
    return messages;
  }

  /** This never gives up on a stuck thread, since the entity must not be live twice. */
  async #stopInTurn(path: string): Promise<void> {
    const { clock, settings, reporter } = this.#runtime;
    const { handOverMs } = settings.cluster;
    const [address, args] = [this.#localAddressOf(path), [EVICT, path + RETURN_SUFFIX]];
    const stopped = this.#ask(address, STOP_IN_TURN, args);
    if (!(await settlesWithin(clock, handOverMs, stopped))) {
      const what = `${path} has not finished its work within hand-over-timeout (${handOverMs} ms), and is stopped`;
      reporter.log('warn', { actor: path }, what);
      await Promise.all([stopped, this.#ask(address, PASSIVATE, args)]);
    }
    // Returned messages may be waiting in the gateway for a class to load. This request queues behind them.
    await this.#ask(remoteAddress(path + RETURN_SUFFIX), STOP_IN_TURN, []);
  }

  /** A rejection also means that the activation is gone. */
  async #ask(to: Address, method: typeof PASSIVATE, args: unknown[]): Promise<void> {
    await this.#runtime.asks.request(to, method, args).catch(() => {});
  }

  /** The entity is live, so its type is registered, though perhaps by an earlier join. */
  #localAddressOf(path: string): Address {
    const entities = this.#runtime.extensions.get(Entities);
    return entities.placeLocally(entities.typeAt(path)!, entityAbove(path)!.id, path);
  }
}

function takeMessages({ returned, arrived }: Eviction): BufferedMessage[] {
  return [...returned.take(), ...arrived.take()];
}
