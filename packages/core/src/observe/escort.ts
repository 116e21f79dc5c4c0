/**
 * All that watches single messages hangs on one thing, the *postmark*. By default only the sampler's picks have one, and
 * are timed. Tracing, the hop limit, the log of messages and recording have every message get one. So what is switched
 * off adds no instruction to the way of the rest, which pay for one countdown.
 */
import type { Address, ThreadId } from '../actor/address.js';
import type { Envelope, Errand, Postmark } from '../actor/envelope.js';
import type { Method } from '../actor/method.js';
import type { Escort, Metered, Venue } from '../actor/venue.js';
import { CorecastError, messageOf } from '../errors.js';
import { isWithin } from '../path.js';
import type { Conversations } from './conversations.js';
import { messageId } from './names.js';
import type { Propagation, Scene } from './propagation.js';
import { Recorder } from './recorder.js';
import { Sampler, skips } from './sampler.js';
import type { Span } from './tracing.js';

interface EscortVenue extends Venue {
  readonly thread: ThreadId;
  readonly monitor: Venue['monitor'] & { readonly conversations: Conversations };
}

/** Says whether a message whose turn has come is to be handled. If not, it has seen to it. */
export type Screen = (actor: string, envelope: Envelope) => boolean;

export class ThreadEscort implements Escort {
  readonly countdowns: Int32Array;
  readonly #venue: EscortVenue;
  readonly #propagation: Propagation | undefined;
  readonly #sampler: Sampler;
  readonly #recorder: Recorder | undefined;
  /** The scenes of streams' requests, in which their steps run. */
  readonly #streams = new WeakMap<Envelope, Scene>();
  #screen: Screen | undefined;
  #marksAll: boolean;
  #marked = 0;

  constructor(venue: EscortVenue, propagation: Propagation | undefined) {
    const { logsMessages, recording } = venue.settings.observation;
    this.#venue = venue;
    this.#propagation = propagation;
    this.#sampler = new Sampler(venue.clock);
    this.countdowns = this.#sampler.countdowns;
    this.#recorder = recording && new Recorder(venue, recording);
    this.#marksAll = propagation !== undefined || logsMessages || recording !== undefined;
  }

  /** For the test kit's replay. With the recorded run's config, that would add to the file that it replays. */
  screenWith(screen: Screen): void {
    this.#recorder?.close();
    this.#screen = screen;
    this.#marksAll = true;
    this.hasten();
  }

  hasten(): void {
    this.#sampler.hasten();
  }

  close(): void {
    this.#recorder?.close();
  }

  // At the send.

  skips(method: Method): boolean {
    return skips(this.countdowns, method);
  }

  postmark(method: Method): Postmark {
    const scene = this.#propagation?.scene;
    const sender = this.#venue.running?.address.path ?? scene?.actor;
    const trace = this.#propagation?.tracing?.capture(scene?.trace);
    return this.#mark(method, sender, scene?.message, 1 + (scene?.hops ?? 0), trace);
  }

  ownPostmark(actor: Address, method: Method, errand?: Errand): Postmark | undefined {
    if (this.skips(method)) return undefined;
    // A piped promise goes on with its handler's chain, and is no hop in it. A tick or a notice begins a new one.
    const scene = errand?.accounted ? this.#propagation?.scene : undefined;
    const trace = scene && this.#propagation!.tracing?.capture(scene.trace);
    return this.#mark(method, actor.path, scene?.message, scene?.hops ?? 0, trace);
  }

  #mark(method: Method, sender: string | undefined, cause: string | undefined, hops: number, trace?: string): Postmark {
    const { clock, thread } = this.#venue;
    return {
      sentAt: clock.now(),
      weight: this.#marksAll ? this.#sampler.takeAll(method) : this.#sampler.take(method),
      thread,
      number: ++this.#marked,
      sender,
      cause,
      hops: this.#propagation && hops,
      trace,
    };
  }

  // At the recipient.

  builds({ address, meter }: Metered, args: unknown[], restart: boolean): void {
    this.#recorder?.starts(address.path, meter.className, args, restart);
  }

  inHook<T>(actor: Pick<Metered, 'address'>, run: () => T): T {
    return this.#propagation === undefined ? run() : this.#propagation.within(opening(actor.address.path), run);
  }

  accompany(recipient: Metered, envelope: Envelope, handle: () => void): void {
    const { clock, monitor } = this.#venue;
    const actor = recipient.address.path;
    const terms = envelope.terms!;
    const postmark = terms.postmark!;
    // The journal batches the work of many, and is no link in any one's chain.
    const own = isWithin(actor, '/system');
    if (this.#screen?.(actor, envelope) === false || (!own && this.#exceedsHops(actor, envelope))) return;

    const { meter } = recipient;
    const takenAt = clock.now();
    const waitedMs = Math.max(0, takenAt - postmark.sentAt);
    meter.waited(waitedMs, postmark.weight);
    monitor.conversations.add(actor, envelope.method.name, postmark, takenAt);
    const stream = terms.errand?.partOf;
    const span = this.#marksAll && !own && stream === undefined ? this.#note(recipient, envelope, waitedMs) : undefined;
    terms.onHandled = (failure) => {
      meter.handled(clock.now() - beganAt, postmark.weight);
      if (span !== undefined) this.#guarded(() => span.end(failure));
    };
    // Read again, since the lines above seldom run and can take longer than a handler.
    const beganAt = clock.now();
    if (this.#propagation === undefined) {
      handle();
      return;
    }
    const scene = own
      ? opening(actor)
      : ((stream && this.#streams.get(stream)) ?? {
          actor,
          message: messageId(postmark),
          hops: postmark.hops!,
          trace: span?.context,
        });
    if (terms.window > 0) this.#streams.set(envelope, scene);
    this.#propagation.within(scene, handle);
  }

  #exceedsHops(actor: string, envelope: Envelope): boolean {
    const { settings, reports } = this.#venue;
    const { hopLimit } = settings.observation;
    const { hops = 0, sender } = envelope.terms!.postmark!;
    if (hops <= hopLimit) return false;
    const what =
      `${envelope.method.name}() from ${sender} to ${actor} is dropped: it follows from a chain of ${hopLimit} ` +
      'messages, which may be a loop (corecast.hop-limit)';
    reports.deadLetter(envelope, 'hop-limit', envelope.awaited && new CorecastError('HOP_LIMIT', what));
    return true;
  }

  /** Records, traces and logs the message, as far as the config asks. */
  #note({ address, meter }: Metered, envelope: Envelope, waitedMs: number): Span | undefined {
    const { settings, reports } = this.#venue;
    const postmark = envelope.terms!.postmark!;
    const { sender, cause, hops, trace } = postmark;
    const [id, receiver, method] = [messageId(postmark), address.path, envelope.method.name];
    this.#recorder?.handles(receiver, envelope);
    const span = this.#guarded(() =>
      this.#propagation?.tracing?.begin(`${meter.className}.${method}`, trace, {
        'messaging.system': 'corecast',
        'messaging.operation.type': 'process',
        'messaging.operation.name': method,
        'messaging.destination.name': receiver,
        'messaging.message.id': id,
        'corecast.sender': sender,
        'corecast.hops': hops,
        'corecast.waited_ms': waitedMs,
      }),
    );
    if (settings.observation.logsMessages) {
      const fields = Object.entries({ id, sender, receiver, method, cause, hops, traceId: span?.traceId });
      const known = Object.fromEntries(fields.filter(([, value]) => value !== undefined));
      reports.log('info', known, `${method}() to ${receiver}`);
    }
    return span;
  }

  /** The SDK runs the program's samplers and processors, whose fault must not take the thread down. */
  #guarded<T>(trace: () => T): T | undefined {
    try {
      return trace();
    } catch (err) {
      this.#venue.reports.log('error', { err }, `The tracer threw: ${messageOf(err)}`);
      return undefined;
    }
  }
}

function opening(actor: string): Scene {
  return { actor, message: undefined, hops: 0, trace: undefined };
}
