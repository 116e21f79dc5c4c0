/**
 * An actor's children, and its supervision of them.
 *
 * - A failed child waits, with its descendants, until its parent has decided.
 * - The parent decides as soon as it hears, even while one of its own handlers awaits, for that handler may be awaiting
 *   the child. A parent that has failed itself, or is between instances, decides when it is back.
 * - An escalation is the parent's own failure, and so waits for its turn between two messages.
 * - Only the child that failed is charged with a restart, also when its siblings restart with it.
 * - Siblings that fail together restart the others once: see `failure-batch.ts`.
 */

import { DIRECTIVES, type Directive, type SupervisorStrategy } from '../../api/strategy.js';
import { childPath } from '../../base/path.js';
import { serialOf } from '../../protocol/address.js';
import type { RestartDelay } from '../../protocol/control.js';
import { Props, type PropsInit } from '../../protocol/props.js';
import type { Cell } from '../cell.js';
import type { Incarnation } from '../incarnation.js';
import type { RuntimeContext } from '../runtime-context.js';
import type { Child, Supervisor } from './child.js';
import { DefaultBackoff } from './default-backoff.js';
import { awaitFailureBatch } from './failure-batch.js';
import { continueRespawnBackoff, recordFailedStart } from './respawns.js';

/** The cell whose children they are. `ActorCell` implements it. */
export interface Parent extends Cell {
  readonly runtime: RuntimeContext;
  /** The instance that decides about failures, if there is one that can. */
  readonly decider: Incarnation | undefined;
  schedule(): void;
}

interface StopWaiter {
  readonly children: Set<Child>;
  readonly resolve: () => void;
}

/** Up to this many siblings restart at the first failure, since even the square of their number is small. */
const FEW_SIBLINGS = 8;

export class Children implements Supervisor {
  readonly runtime: RuntimeContext;
  /** Set by an extension that starts a new actor at the address of a child that has stopped. It says whether it does. */
  replaceStopped: ((child: Child, cause: unknown) => boolean) | undefined;
  readonly #parent: Parent;
  /** By serial, in the order of spawning. */
  readonly #all = new Map<number, Child>();
  /** Those whose names were given, by path. */
  #named: Map<string, Child> | undefined;
  readonly #ancestorSlots: readonly number[];
  #lastProps: Props | undefined;
  #undecided: Child[] = [];
  #escalations: Child[] = [];
  #stopWaiters: StopWaiter[] = [];
  /** Is shared by children that restart together, since any of them may be the first to fail. */
  #sharedBackoff: DefaultBackoff | undefined;
  #batch: Set<Child> | undefined;
  #allSuspended = false;

  constructor(parent: Parent) {
    const { runtime } = parent;
    const { ancestorSlots } = parent.spec.props;
    this.runtime = runtime;
    this.#parent = parent;
    this.#ancestorSlots = ancestorSlots.includes(runtime.slot) ? ancestorSlots : [...ancestorSlots, runtime.slot];
  }

  get reusesAddresses(): boolean {
    return this.replaceStopped !== undefined;
  }

  get size(): number {
    return this.#all.size;
  }

  [Symbol.iterator](): IterableIterator<Child> {
    return this.#all.values();
  }

  get(name: string): Child | undefined {
    const named = this.#named?.get(childPath(this.#parent.path, name));
    const generated = this.#all.get(serialOf(name));
    return named ?? (generated?.spec.named ? undefined : generated);
  }

  /** The props for a new child. Children that are spawned one after the other with the same settings share them. */
  propsFor(init: PropsInit): Props {
    if (!this.#lastProps?.matches(init)) {
      this.#lastProps = new Props(init, this.#parent.address, this.runtime.thread, this.#ancestorSlots);
    }
    return this.#lastProps;
  }

  add(child: Child): void {
    this.#all.set(child.serial, child);
    this.#allSuspended = false;
    continueRespawnBackoff(child, this.#parent.decider?.envelope);
    if (!child.spec.named) return;
    this.#named ??= new Map();
    this.#named.set(child.spec.basePath, child);
  }

  // Deciding about failures.

  childFailed(child: Child): void {
    this.#undecided.push(child);
    this.decideSoon();
  }

  /** Decides on a stack of its own, and so after all the children that were lost with one thread have been marked. */
  decideSoon(): void {
    if (this.#undecided.length === 0) return;
    this.runtime.queue.defer(() => {
      const { decider } = this.#parent;
      if (decider === undefined) return;
      for (const child of this.#undecided.splice(0)) if (child.state === 'failed') this.#decide(decider, child);
    });
  }

  #decide(decider: Incarnation, child: Child): void {
    let decision: [SupervisorStrategy, Directive];
    try {
      decision = decider.withStrategy((strategy) => [
        strategy,
        checkDirective(strategy.decide(child.error, child.ref)),
      ]);
    } catch (error) {
      this.runtime.reporter.failure(this.#parent, error, 'decide');
      child.ownStats().error = error;
      this.#escalate(child);
      return;
    }
    const [strategy, directive] = decision;
    // `decide` may have stopped the child itself.
    if (child.state !== 'failed') return;
    if (directive === 'resume') child.resume();
    else if (directive === 'escalate') this.#escalate(child);
    else this.#restartOrStop(child, strategy, directive);
  }

  #restartOrStop(child: Child, strategy: SupervisorStrategy, directive: 'restart' | 'stop'): void {
    const { clock, reporter } = this.runtime;
    const { scope, maxRestarts, within } = strategy;
    if (directive === 'restart' && child.history().permit(clock.now(), maxRestarts, within)) {
      if (scope === 'oneForOne' || this.size <= FEW_SIBLINGS) this.#restart(child, strategy);
      else this.#restartInBatch(child, strategy);
      return;
    }
    const { error } = child;
    const actor = child.address.path;
    if (directive === 'restart')
      reporter.log('warn', { actor }, `${actor} is stopped: it has used its ${maxRestarts} restarts`);
    for (const each of this.#affectedBy(child, strategy)) each.stop(error);
  }

  #restart(child: Child, strategy: SupervisorStrategy): void {
    const { error } = child;
    const { delayMs, untilMessageMs } = this.#nextDelay(child, strategy);
    for (const each of this.#affectedBy(child, strategy)) each.restart(error, delayMs, untilMessageMs);
  }

  #restartInBatch(child: Child, strategy: SupervisorStrategy): void {
    if (this.#batch !== undefined) {
      this.#batch.add(child);
      return;
    }
    this.#batch = new Set([child]);
    const restarted = awaitFailureBatch(this.runtime, this, this.#batch).then((failed) => {
      this.#batch = undefined;
      // The restart of the oldest settles the failures of the others.
      for (const each of failed) if (each.state === 'failed') this.#restart(each, strategy);
    });
    this.runtime.queue.trackAsync(restarted);
  }

  #nextDelay(child: Child, { scope, maxRestarts, backoff }: SupervisorStrategy): RestartDelay {
    const { runtime } = this;
    if (backoff !== undefined)
      return { delayMs: child.history().nextDelayMs(runtime.clock.now(), backoff, runtime.random()) };
    // A limit ends a loop by itself, and delays would keep the failures from ever reaching it.
    if (maxRestarts !== Infinity) return { delayMs: 0 };
    if (scope === 'oneForOne') return child.nextDelay();
    this.#sharedBackoff ??= new DefaultBackoff();
    return child.nextDelay(this.#sharedBackoff);
  }

  #affectedBy(child: Child, { scope }: SupervisorStrategy): Child[] {
    if (scope === 'oneForOne') return [child];
    const all = [...this];
    return scope === 'allForOne' ? all : all.slice(all.indexOf(child));
  }

  #escalate(child: Child): void {
    child.escalate();
    this.#escalations.push(child);
    this.#parent.schedule();
  }

  get hasEscalation(): boolean {
    return this.#escalations.length > 0;
  }

  /** The next child whose failure the parent must take on. Undefined if that has been dealt with since. */
  takeEscalation(): Child | undefined {
    const child = this.#escalations.shift();
    return child?.state === 'escalated' ? child : undefined;
  }

  // When the parent fails, restarts or stops.

  /** The survivors of a restart stay suspended until `restartSurvivors`. */
  setSuspended(suspended: boolean): void {
    if (suspended && this.#allSuspended) return;
    this.#allSuspended = suspended;
    for (const child of this) child.setSuspended(suspended || child.isSurvivor);
  }

  ancestorStopping(path: string): void {
    for (const child of this) child.ancestorStopping(path);
  }

  markSurvivors(): void {
    for (const child of this) child.ownStats().survivor = true;
  }

  restartSurvivors(error: unknown): void {
    for (const child of this) {
      if (!child.isSurvivor) continue;
      child.ownStats().survivor = false;
      child.restart(error, 0);
    }
  }

  stopAll(): void {
    for (const child of this) child.stop();
  }

  /** Resolves once the children that are stopping now have stopped. Undefined means that none is. */
  whenStopped(): Promise<void> | undefined {
    const children = new Set<Child>();
    for (const child of this) if (child.state === 'stopping') children.add(child);
    return children.size === 0 ? undefined : new Promise((resolve) => this.#stopWaiters.push({ children, resolve }));
  }

  childStopped(child: Child, cause: unknown): boolean {
    const isReplaced = this.replaceStopped?.(child, cause) === true;
    if (!isReplaced) this.#remove(child, cause);
    for (const waiter of this.#stopWaiters) {
      if (!waiter.children.delete(child) || waiter.children.size > 0) continue;
      this.#stopWaiters = this.#stopWaiters.filter((other) => other !== waiter);
      waiter.resolve();
    }
    return isReplaced;
  }

  #remove(child: Child, cause: unknown): void {
    const { named, basePath, props } = child.spec;
    recordFailedStart(child, cause);
    this.#all.delete(child.serial);
    if (named) this.#named?.delete(basePath);
    // The props may hold an exposed object, which must not outlive its actor.
    if (props === this.#lastProps && typeof props.source !== 'string') this.#lastProps = undefined;
    child.markStopping();
  }
}

function checkDirective(directive: Directive | Promise<unknown>): Directive {
  if (directive instanceof Promise) {
    // Left floating, its rejection would end the process.
    directive.catch(() => {});
    throw new TypeError('decide cannot be async: it must return a directive at once');
  }
  if (DIRECTIVES.includes(directive)) return directive;
  throw new TypeError(`decide must return one of ${DIRECTIVES.join(', ')}, not ${String(directive)}`);
}
