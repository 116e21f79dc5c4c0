import type { ActorCell } from '../../actor/actor-cell.js';
import { isActorClass } from '../../api/actor.js';
import type { SpawnOptions } from '../../api/context.js';
import { checkTypeName } from '../../api/type-name.js';
import { CorecastError } from '../../base/errors.js';
import { PARENT_DISPATCHER_ID } from '../../config/index.js';
import type { ActorRef } from '../../messaging/actor-ref.js';
import { MAIN_SLOT } from '../../protocol/address.js';
import type { WithArgs } from '../../runtime/lifecycle.js';
import { SpawnRequest } from '../../runtime/spawn-request.js';
import type { ThreadRuntime } from '../../runtime/thread-runtime.js';
import { REMOTING, type RemoteDeploy } from './gateway.js';
import { Remoting } from './remoting.js';

export function typeNameOf(type: { readonly name: string; readonly typeName?: unknown }): string {
  const { typeName = type.name } = type;
  checkTypeName(type, typeName);
  return typeName;
}

/** Spawns a child on another member. Its cell here is a proxy on the main thread. */
export function spawnOnMember(
  runtime: ThreadRuntime,
  parent: ActorCell,
  type: unknown,
  options: WithArgs<SpawnOptions>,
): ActorRef {
  const { settings, placement } = runtime;
  const { member } = options;
  const remoting = runtime.extensions.get(Remoting);
  const request = new SpawnRequest(runtime, parent, options.name);
  const deployment = request.deployment('spawn');
  const what = `Cannot spawn ${request.path}`;
  if (!remoting.cluster.joined) throw new CorecastError('PLACEMENT', `${what} on a member: call Cluster.join first`);
  if (options.near !== undefined) throw new CorecastError('PLACEMENT', `${what} on a member, and also near an actor`);
  if (typeof member !== 'string') throw new TypeError(`${what}: member takes a member's name`);
  if (!isActorClass(type)) throw new TypeError(`${what} on a member: it takes a class that extends Actor`);
  // The other member would construct the ancestor in its place.
  if ('typeName' in type && !Object.hasOwn(type, 'typeName')) {
    throw new TypeError(`${what} on a member: ${type.name} inherits its typeName. Give it its own`);
  }
  const dispatcher = deployment.dispatcher ?? options.dispatcher;
  const deploy: RemoteDeploy = {
    member,
    typeName: typeNameOf(type),
    dispatcher: dispatcher === PARENT_DISPATCHER_ID ? request.parentDispatcher.id : dispatcher,
    mailbox: deployment.mailbox ?? options.mailbox,
  };
  // The arguments reach the proxy encoded, so that the main thread has no class to load before it can spawn the child.
  const args = [
    remoting.codec.encode(request.copyArgs(options.args, undefined, (values) => remoting.codec.check(values))),
  ];
  request.checkAvailable();

  const init = {
    source: { className: type.name },
    dispatcher: settings.dispatcher('main'),
    mailbox: settings.plainMailbox,
    createdBy: { extension: REMOTING, data: deploy },
  };
  return request.create(init, args, placement.placeAt(MAIN_SLOT), () => remoting.createRoute());
}
