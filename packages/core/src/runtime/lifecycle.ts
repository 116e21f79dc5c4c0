/** What a parent can do with actors: spawn them, wait for their start, find them and stop them. */

import { posix } from 'node:path';
import type { ActorCell } from '../actor/actor-cell.js';
import type { CallOptions, ExposeOptions, SpawnOptions } from '../api/context.js';
import { ActorStoppedError, ThreadLostError } from '../base/errors.js';
import { checkCount, checkOptions } from '../base/options.js';
import { isWithin } from '../base/path.js';
import type { ActorRef } from '../messaging/actor-ref.js';
import { type Address, ROOT } from '../protocol/address.js';
import { Envelope } from '../protocol/envelope.js';
import { FIND_CHILD, READY } from '../protocol/method.js';
import type { CallRules } from '../protocol/props.js';
import { SpawnRequest } from './spawn-request.js';
import type { ThreadRuntime } from './thread-runtime.js';

export type WithArgs<Options> = Options & { readonly args?: readonly unknown[] | undefined };

export const SPAWN_OPTIONS = ['name', 'args', 'dispatcher', 'mailbox', 'near'];

export const CALL_OPTIONS = ['concurrency', 'onError'];

/** @param isStateless whether a restart would renew nothing */
export function callRules({ concurrency = 1, onError }: CallOptions, isStateless = false): CallRules {
  checkCount('concurrency', concurrency);
  if (onError !== undefined && onError !== 'reject' && onError !== 'restart')
    throw new RangeError(`onError must be restart or reject, not ${JSON.stringify(onError)}`);
  const rejectsErrors = onError === undefined ? isStateless || concurrency > 1 : onError === 'reject';
  return { concurrency, rejectsErrors, finishesStreams: true };
}

export function spawnActor(
  runtime: ThreadRuntime,
  parent: ActorCell,
  type: unknown,
  options: WithArgs<SpawnOptions>,
): ActorRef {
  const request = new SpawnRequest(runtime, parent, options.name);
  const { dispatcher, mailbox, nearSlot } = request.resolveOptions(options, request.deployment('spawn'));
  const source = request.source(type, dispatcher);
  const args = request.copyArgs(options.args, dispatcher);
  request.checkAvailable();
  const { placement, childRegistry } = runtime;
  const init = { source, dispatcher, mailbox };
  const slot =
    nearSlot === undefined ? placement.place(init, childRegistry.nextSerial, parent) : placement.placeAt(nearSlot);
  return request.create(init, args, slot);
}

export function exposeObject(
  runtime: ThreadRuntime,
  parent: ActorCell,
  exposed: object,
  options: ExposeOptions,
): ActorRef {
  checkOptions('expose', options, ['name', ...CALL_OPTIONS]);
  const calls = callRules(options);
  if (typeof exposed !== 'object' || exposed === null) throw new TypeError('expose takes an object with methods');
  const request = new SpawnRequest(runtime, parent, options.name);
  const dispatcher = runtime.placement.dispatcherOf(runtime.slot);
  const { mailbox: mailboxId } = request.deployment('expose', { dispatcher: dispatcher.id });
  const mailbox = mailboxId === undefined ? dispatcher.mailbox : runtime.settings.mailbox(mailboxId);
  request.checkAvailable();
  return request.createHere({ exposed }, undefined, mailbox, calls);
}

export async function whenReady({ asks }: ThreadRuntime, ref: ActorRef): Promise<void> {
  const started = async (actor: Address): Promise<unknown> => {
    for (;;) {
      try {
        return await asks.request(actor, READY);
      } catch (error) {
        // The parent decides what follows a lost thread, and the next answer tells.
        if (!(error instanceof ThreadLostError)) throw error;
      }
    }
  };
  await Promise.all(neededForReady(ref).map(started));
}

export function neededForReady({ address, route }: ActorRef): readonly Address[] {
  return route?.neededForReady ?? route?.routees ?? [address];
}

/** Walks down the tree to the path, which may be relative to `from`. */
export async function resolvePath(runtime: ThreadRuntime, from: Address, path: string): Promise<ActorRef | undefined> {
  const target = posix.resolve(from.path, path);
  const nearest = isWithin(target, from.path) ? from : ROOT;
  const above = runtime.extensions.first((each) => each.resolveAbove?.(target));
  const start = above !== undefined && !isWithin(nearest.path, above.path) ? above : nearest;
  let ref: ActorRef | undefined = runtime.refTo(target === start.path ? runtime.publicAddress(start) : start);
  try {
    for (const name of target.slice(start.path.length).split('/').filter(Boolean)) {
      ref = ref && ((await runtime.asks.send(new Envelope(ref.address, FIND_CHILD, [name]))) as ActorRef | undefined);
    }
  } catch (error) {
    if (error instanceof ActorStoppedError) return undefined;
    throw error;
  }
  return ref;
}

/** Resolves once the actors behind the ref, and their descendants, have stopped. */
export function stopRef(
  runtime: ThreadRuntime,
  { address, route }: Pick<ActorRef, 'address' | 'route'>,
  drain: boolean,
): Promise<void> {
  return route?.stop?.(drain) ?? stopActor(runtime, address, drain);
}

export function stopActor(runtime: ThreadRuntime, address: Address, drain = false): Promise<void> {
  const stoppedByExtension = address.isVirtual && runtime.extensions.first((each) => each.stop?.(address, drain));
  if (stoppedByExtension) return stoppedByExtension;
  const child = drain ? undefined : runtime.childRegistry.find(address);
  if (child === undefined) return runtime.watches.stop(address, drain ? 'in-turn' : 'now');
  child.stop();
  return runtime.watches.whenStopped(address);
}
