import {
  type Address,
  Child,
  MAIN_SLOT,
  messageOf,
  Props,
  REMOTE,
  RecentMap,
  type Supervisor,
  type ThreadRuntime,
} from '@corecast/core/internal';
import type { FrameOf } from '../transport/frames.js';
import type { Association } from './association.js';
import { memberOf, type RefSerializer, remotePathPrefix } from './ref-serializer.js';
import type { TypeRegistry } from './type-registry.js';

interface HostedChild {
  readonly token: string;
  readonly child: Child;
  readonly from: Association;
  readonly removeAlias: () => void;
  restartSignals: number;
  /** Whether its proxy has given it up, and is not to be told of its end. */
  orphaned: boolean;
}

/** A spawn that waits for the previous child at its path to stop, with the signals that have followed it. */
interface PostponedSpawn {
  readonly from: Association;
  readonly actions: (() => void)[];
}

/** A guess: enough that the messages in flight when a child stops can be told why it did. */
const MAX_STOP_CAUSES = 256;

/**
 * Hosts the children of other members' actors. It acts as their local parent, but decides nothing: it reports to each
 * child's `RemoteChildProxy`, and carries out the signals that come back.
 */
export class RemoteDaemon implements Supervisor {
  readonly runtime: ThreadRuntime;
  /** Why recent children have stopped, by token. */
  readonly stopCauses = new RecentMap<string, unknown>(MAX_STOP_CAUSES);
  readonly #types: TypeRegistry;
  readonly #refs: RefSerializer;
  readonly #byToken = new Map<string, HostedChild>();
  readonly #byChild = new Map<Child, HostedChild>();
  /** The children that are stopping because they have lost their parents, by path. */
  readonly #orphans = new Map<string, Promise<void>>();
  readonly #postponed = new Map<string, PostponedSpawn>();
  #closed = false;

  constructor(runtime: ThreadRuntime, types: TypeRegistry, refs: RefSerializer) {
    this.runtime = runtime;
    this.#types = types;
    this.#refs = refs;
  }

  /** @throws if the notice is malformed */
  spawn(from: Association, notice: FrameOf<'spawn'>): void {
    const { token, parent: parentToken } = notice;
    const [{ path }, parent] = [this.#addressOn(from, token), this.#addressOn(from, parentToken)];
    if (this.#byToken.has(token) || this.#postponed.has(token)) throw new Error('a child is spawned twice');
    const build = (): void => this.#build(from, notice, path, parent);
    const predecessor = this.#orphans.get(path);
    if (predecessor === undefined) {
      build();
      return;
    }
    const postponed = { from, actions: [build] };
    this.#postponed.set(token, postponed);
    void predecessor.then(() => {
      if (this.#postponed.delete(token)) for (const action of postponed.actions) action();
    });
  }

  #build(from: Association, notice: FrameOf<'spawn'>, path: string, parent: Address): void {
    const { token, typeName, recreated } = notice;
    try {
      const args = from.decode(notice.args);
      const props = this.#props(parent, typeName, notice.dispatcher, notice.mailbox);
      const { childRegistry, codec, peers, placement } = this.runtime;
      const spec = props.childSpec(path, codec.keep(args));
      const address = spec.addressAt(placement.place(props, childRegistry.nextSerial), childRegistry.takeSerials());
      const child = new Child(this, spec, address);
      const removeAlias = this.#refs.alias(token, child.ref);
      const hosted = { token, child, from, removeAlias, restartSignals: 0, orphaned: false };
      this.#byToken.set(token, hosted);
      this.#byChild.set(child, hosted);
      childRegistry.add(child);
      // The slot may have had another thread, whose link must be closed before anything is sent.
      peers.catchUp();
      from.notify({ kind: 'spawned', token });
      child.create(recreated ? { error: from.decodeCause(notice.payload) } : undefined);
    } catch (error) {
      from.notify({ kind: 'refused', token }, error);
    }
  }

  /** @throws if the notice is malformed */
  signal(from: Association, notice: FrameOf<'signal'>): void {
    const { token } = notice;
    const apply = actionFor(notice, from.decodeCause(notice.payload), from.member.name);
    const action = (): void => {
      const hosted = this.#byToken.get(token);
      if (hosted?.from === from) apply(hosted);
    };
    const postponed = this.#postponed.get(token);
    if (postponed === undefined) action();
    else postponed.actions.push(action);
  }

  /**
   * Stops the children of one member. Without `from` it stops all and accepts no more. Their parents see them as lost
   * once the association has closed.
   */
  async stopChildren(cause: Error, from?: Association): Promise<void> {
    this.#closed ||= from === undefined;
    for (const [token, each] of this.#postponed) if ((from ?? each.from) === each.from) this.#postponed.delete(token);
    const children = [...this.#byToken.values()].filter((hosted) => from === undefined || hosted.from === from);
    const stops = children.map((hosted) => {
      hosted.orphaned = true;
      hosted.from.notify({ kind: 'leaving', token: hosted.token });
      hosted.child.ancestorStopping('/');
      hosted.child.stop(cause);
      const { address } = hosted.child;
      const stopped = this.runtime.watches.whenStopped(address).then(() => void this.#orphans.delete(address.path));
      this.#orphans.set(address.path, stopped);
      return stopped;
    });
    await Promise.all(stops);
  }

  // As the supervisor.

  childFailed(child: Child): void {
    const { from, token, restartSignals } = this.#byChild.get(child)!;
    from.notify({ kind: 'failed', token, restarts: restartSignals, origin: child.origin }, child.error);
  }

  childStopped(child: Child, cause: unknown): false {
    const { from, token, removeAlias, orphaned } = this.#byChild.get(child)!;
    this.#byChild.delete(child);
    this.#byToken.delete(token);
    if (cause !== undefined) this.stopCauses.set(token, cause);
    removeAlias();
    if (!orphaned) from.notify({ kind: 'terminated', token }, cause);
    return false;
  }

  #addressOn(member: Association, token: string): Address {
    const { address } = this.#refs.refAt(token);
    if (address.creator === REMOTE && memberOf(token) === member.member.id) return address;
    throw new Error("a child is not its sender's");
  }

  #props(parent: Address, typeName: string, dispatcherId?: string, mailboxId?: string): Props {
    const { loader, thread } = this.runtime;
    const type = this.#types.actors.get(typeName);
    if (this.#closed) throw new Error('its member is leaving');
    if (type === undefined)
      throw new Error(`${JSON.stringify(typeName)} is not among the types that its member gave Cluster.join`);
    const dispatcher = this.#configured('dispatcher', dispatcherId) ?? this.runtime.settings.defaultDispatcher;
    const mailbox = this.#configured('mailbox', mailboxId) ?? dispatcher.mailbox;
    const init = { source: loader.classKey(type), dispatcher, mailbox };
    // A remote address leads to this thread, so the child's control messages to its parent come here.
    return new Props(init, parent, thread, [MAIN_SLOT]);
  }

  /** An id can be any path in the config, and an error may quote the value there. So the error is only logged here. */
  #configured<Kind extends 'dispatcher' | 'mailbox'>(kind: Kind, id: string | undefined) {
    try {
      return id === undefined
        ? undefined
        : (this.runtime.settings[kind](id) as ReturnType<ThreadRuntime['settings'][Kind]>);
    } catch (err) {
      this.runtime.reporter.log('warn', { err }, `A child of another member is refused: ${messageOf(err)}`);
      throw new Error(`its member has no usable ${kind} ${JSON.stringify(id)}. That member's log says why`);
    }
  }
}

/** @throws if no parent sends such a signal */
function actionFor(
  { signal: kind, delayMs = 0, path = '/' }: FrameOf<'signal'>,
  error: unknown,
  sender: string,
): (hosted: HostedChild) => void {
  const undecided = ({ state }: Child): boolean => state === 'failed' || state === 'escalated';
  if (kind === 'resume') return ({ child }) => undecided(child) && child.resume();
  if (kind === 'escalated') return ({ child }) => undecided(child) && child.escalate();
  if (kind === 'stop') return ({ child }) => child.stop(error);
  if (kind === 'suspend' || kind === 'unsuspend') return ({ child }) => child.setSuspended(kind === 'suspend');
  if (kind === 'ancestor-stopping')
    return ({ child }) => child.ancestorStopping(path === '/' ? path : remotePathPrefix(sender) + path);
  if (kind !== 'restart') throw new Error('a signal is unknown');
  return (hosted) => {
    hosted.restartSignals++;
    hosted.child.restart(error, delayMs);
  };
}
