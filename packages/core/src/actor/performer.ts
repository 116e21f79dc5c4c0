import { inEmptyContext } from '../async-context.js';
import { settlesWithin } from '../clock.js';
import { ActorStoppedError, messageOf } from '../errors.js';
import type { Asker } from './asks.js';
import { NO_ARGS } from './blueprint.js';
import type { Envelope } from './envelope.js';
import { type Method, PRE_RESTART } from './method.js';
import type { Venue } from './venue.js';

/** A method or hook that has returned a promise. */
interface Work {
  readonly method: Method;
  readonly begunAt: number;
  readonly beaconToken: number;
  readonly settled: Promise<void>;
}

/**
 * Runs one instance's code, one piece at a time: shows the thread's watchers what is running, keeps track of what
 * awaits, and gives up on what overruns a stop. All of the program's actor code is called from here.
 */
export abstract class Performer<Owner extends Asker & { readonly venue: Venue }> {
  /** `dropped`: it overran `stop-timeout`, and whatever it does from now on is ignored. */
  status: 'starting' | 'started' | 'broken' | 'ended' | 'dropped' = 'starting';
  /** The message being handled. */
  envelope: Envelope | undefined;
  protected readonly owner: Owner;
  protected work: Work | undefined;

  constructor(owner: Owner) {
    this.owner = owner;
  }

  /** Set once `preRestart` has begun to stop the children. */
  protected abstract get childrenStopped(): Promise<void> | undefined;

  get busy(): boolean {
    return this.envelope !== undefined || this.work !== undefined;
  }

  /** The method or hook that awaits. */
  get awaiting(): Method | undefined {
    return this.work?.method;
  }

  get awaitingSince(): number | undefined {
    return this.work?.begunAt;
  }

  drop(): void {
    this.status = 'dropped';
    this.endWork();
  }

  /** Waits for the work in progress, for up to `stop-timeout`. Children have their own timeouts, and do not use this up. */
  protected async outwait(): Promise<void> {
    const { clock, settings, reports } = this.owner.venue;
    const { method, settled } = this.work!;
    if (await settlesWithin(clock, settings.stopTimeoutMs, settled)) return;
    if (method === PRE_RESTART && this.childrenStopped !== undefined) {
      await this.childrenStopped;
      if (await settlesWithin(clock, settings.stopTimeoutMs, settled)) return;
    }
    if (this.work === undefined) return;

    this.drop();
    const actor = this.owner.address.path;
    const what = `${actor} was dropped: ${method.name}() overran stop-timeout (${settings.stopTimeoutMs} ms)`;
    reports.log('warn', { actor, method: method.name }, what);
    const error = new ActorStoppedError(what);
    this.envelope?.terms?.onHandled?.({ error });
    this.envelope?.reject(error);
    this.envelope?.abortSignal();
    this.envelope = undefined;
  }

  /** Undefined means that it has run to its end. */
  protected runHook(hook: Method, body: () => unknown): Promise<void> | undefined {
    try {
      const result = this.callHook(hook, body, undefined, NO_ARGS);
      if (!isThenable(result)) return undefined;
      this.await(
        hook,
        result,
        () => {},
        (error) => this.logHookFailure(hook, error),
      );
    } catch (error) {
      this.logHookFailure(hook, error);
      return undefined;
    }
    return this.outwait();
  }

  protected logHookFailure(hook: Method, err: unknown): void {
    const actor = this.owner.address.path;
    this.owner.venue.reports.log('error', { actor, err }, `${actor} threw in ${hook.name}(): ${messageOf(err)}`);
  }

  protected callHook<T>(hook: Method, body: (...args: never[]) => T, receiver: unknown, args: unknown[]): T {
    const { escort } = this.owner.venue;
    return inEmptyContext(() => escort.inHook(this.owner, () => this.call(hook, body, receiver, args)));
  }

  protected call<T>(
    method: Method,
    body: (...args: never[]) => T,
    receiver: unknown,
    args: unknown[],
    address = this.owner.address,
  ): T {
    const owner = this.owner;
    const { venue } = owner;
    const outer = venue.running;
    const shown = venue.beacon.enter(address, method);
    venue.running = owner;
    try {
      return apply(body as (...args: unknown[]) => T, receiver, args);
    } finally {
      venue.running = outer;
      venue.beacon.leave(shown);
    }
  }

  protected await(
    method: Method,
    result: PromiseLike<unknown>,
    onValue: (value: unknown) => void,
    onError: (error: unknown) => void,
  ): void {
    const { venue, address } = this.owner;
    const settled = Promise.resolve(result).then(
      (value) => {
        if (this.endWork()) onValue(value);
      },
      (error) => {
        if (this.endWork()) onError(error);
      },
    );
    this.work = { method, settled, begunAt: venue.clock.now(), beaconToken: venue.beacon.begin(address, method) };
    venue.queue.begin();
  }

  /** False means that the work was dropped. */
  protected endWork(): boolean {
    if (this.work === undefined) return false;
    const { beacon, queue } = this.owner.venue;
    beacon.end(this.work.beaconToken);
    this.work = undefined;
    queue.end();
    return true;
  }
}

export function isThenable(value: unknown): value is PromiseLike<unknown> {
  return typeof value === 'object' && value !== null && typeof (value as PromiseLike<unknown>).then === 'function';
}

/** V8 inlines a call whose arguments it can count. */
function apply<T>(body: (...args: unknown[]) => T, receiver: unknown, args: unknown[]): T {
  if (args.length === 1) return body.call(receiver, args[0]);
  if (args.length === 2) return body.call(receiver, args[0], args[1]);
  return args.length === 0 ? body.call(receiver) : body.apply(receiver, args);
}
