import {
  type Address,
  Child,
  type Family,
  FOREIGN,
  MAIN_SLOT,
  messageOf,
  Pedigree,
  RecentMap,
  type Stage,
} from '@corecast/core/remote';
import type { FrameOf } from '../transport/frames.js';
import type { Association } from './association.js';
import type { Decoded } from './payload-codec.js';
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
export class RemoteDaemon implements Family {
  readonly venue: Stage;
  readonly replaces = undefined;
  /** Why recent children have stopped, by token. */
  readonly stopCauses = new RecentMap<string, unknown>(MAX_STOP_CAUSES);
  readonly #types: TypeRegistry;
  readonly #refs: RefSerializer;
  readonly #inOrder: (action: () => void) => void;
  readonly #byToken = new Map<string, HostedChild>();
  readonly #byChild = new Map<Child, HostedChild>();
  /** The children that are stopping because they have lost their parents, by path. */
  readonly #orphans = new Map<string, Promise<void>>();
  readonly #postponed = new Map<string, PostponedSpawn>();
  #closed = false;

  /** @param inOrder acts after all that this member's threads have sent before */
  constructor(stage: Stage, types: TypeRegistry, refs: RefSerializer, inOrder: (action: () => void) => void) {
    this.venue = stage;
    this.#types = types;
    this.#refs = refs;
    this.#inOrder = inOrder;
  }

  /** @throws if the notice is malformed */
  spawn(from: Association, notice: FrameOf<'spawn'>, payload: Decoded): void {
    const { token, parent: parentToken } = notice;
    const [{ path }, parent] = [this.#addressOn(from, token), this.#addressOn(from, parentToken)];
    if (this.#byToken.has(token) || this.#postponed.has(token)) throw new Error('a child is spawned twice');
    const build = (): void => this.#build(from, notice, payload, path, parent);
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

  #build(from: Association, notice: FrameOf<'spawn'>, payload: Decoded, path: string, parent: Address): void {
    const { token, typeName, recreated } = notice;
    try {
      if (!Array.isArray(payload)) throw payload.error;
      const [error, ...args] = payload;
      const pedigree = this.#pedigree(parent, typeName, notice.dispatcher, notice.mailbox);
      const { spawner, placement, offspring } = this.venue;
      const blueprint = pedigree.blueprint(path, this.venue.codec.keep(args));
      const address = blueprint.addressAt(placement.place(pedigree.dispatcher), spawner.nextSerial());
      const child = new Child(this, blueprint, address, undefined);
      const removeAlias = this.#refs.alias(token, child.ref);
      const hosted = { token, child, from, removeAlias, restartSignals: 0, orphaned: false };
      this.#byToken.set(token, hosted);
      this.#byChild.set(child, hosted);
      offspring.add(child);
      // The slot may have had another thread, whose link must be closed before anything is sent.
      this.venue.catchUp();
      from.notify({ kind: 'spawned', token });
      child.launch(recreated ? { error } : undefined);
    } catch (error) {
      from.notify({ kind: 'refused', token }, this.venue.codec.thrown(error));
    }
  }

  /** @throws if the notice is malformed */
  signal(from: Association, notice: FrameOf<'signal'>, error: unknown): void {
    const { token } = notice;
    const apply = actionFor(notice, error, from.member.name);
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
      hosted.child.bar('/');
      hosted.child.stop(cause);
      const { address } = hosted.child;
      const stopped = this.venue.watches.whenStopped(address).then(() => void this.#orphans.delete(address.path));
      this.#orphans.set(address.path, stopped);
      return stopped;
    });
    await Promise.all(stops);
  }

  // As the parent.

  failed(child: Child): void {
    const { from, token, restartSignals } = this.#byChild.get(child)!;
    const [error, origin] = [this.venue.codec.thrown(child.error), child.origin];
    this.#inOrder(() => from.notify({ kind: 'failed', token, restarts: restartSignals, origin }, error));
  }

  ended(child: Child): void {
    const { from, token, removeAlias, orphaned } = this.#byChild.get(child)!;
    const cause = this.venue.graves.get(child.address.id);
    this.#byChild.delete(child);
    this.#byToken.delete(token);
    if (cause !== undefined) this.stopCauses.set(token, cause);
    this.#inOrder(() => {
      removeAlias();
      if (!orphaned) from.notify({ kind: 'terminated', token }, this.venue.codec.thrown(cause));
    });
  }

  stopped(): void {}

  #addressOn(member: Association, token: string): Address {
    const { address } = this.#refs.refAt(token);
    if (address.creator === FOREIGN && memberOf(token) === member.member.id) return address;
    throw new Error("a child is not its sender's");
  }

  #pedigree(parent: Address, typeName: string, dispatcherId?: string, mailboxId?: string): Pedigree {
    const { catalog, thread } = this.venue;
    const type = this.#types.actors.get(typeName);
    if (this.#closed) throw new Error('its member is leaving');
    if (type === undefined)
      throw new Error(`${JSON.stringify(typeName)} is not among the types that its member gave Cluster.join`);
    const dispatcher = this.#configured('dispatcher', dispatcherId) ?? this.venue.settings.defaultDispatcher;
    const mailbox = this.#configured('mailbox', mailboxId) ?? dispatcher.mailbox;
    const traits = { source: catalog.classKey(type), dispatcher, mailbox, queue: undefined };
    // A foreign address leads to this thread, so the child's notes to its parent come here.
    return new Pedigree(traits, parent, thread, [MAIN_SLOT]);
  }

  /** An id can be any path in the config, and an error may quote the value there. So the error is only logged here. */
  #configured<Kind extends 'dispatcher' | 'mailbox'>(kind: Kind, id: string | undefined) {
    try {
      return id === undefined ? undefined : (this.venue.settings[kind](id) as ReturnType<Stage['settings'][Kind]>);
    } catch (err) {
      this.venue.reports.log('warn', { err }, `A child of another member is refused: ${messageOf(err)}`);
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
  if (kind === 'suspend' || kind === 'unsuspend') return ({ child }) => child.hold(kind === 'suspend');
  if (kind === 'ancestor-stopping')
    return ({ child }) => child.bar(path === '/' ? path : remotePathPrefix(sender) + path);
  if (kind !== 'restart') throw new Error('a signal is unknown');
  return (hosted) => {
    hosted.restartSignals++;
    hosted.child.restart(error, delayMs);
  };
}
