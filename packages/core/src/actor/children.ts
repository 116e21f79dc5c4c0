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

import { childPath } from '../path.js';
import { type Address, serialOf } from './address.js';
import { Pedigree, type Traits } from './blueprint.js';
import type { Child, Family, FamilyVenue } from './child.js';
import { DefaultBackoff, NO_WAIT, type RestartWait } from './default-backoff.js';
import { FailureBatch } from './failure-batch.js';
import type { Incarnation } from './incarnation.js';
import { noteEnd, noteSpawn } from './respawns.js';
import { DIRECTIVES, type Directive, type SupervisorStrategy } from './strategy.js';
import type { Metered } from './venue.js';

/** The cell, as its children see it. */
export interface Supervisor extends Metered {
  readonly venue: FamilyVenue;
  /** The instance that decides, if there is one that can. */
  readonly decider: Incarnation | undefined;
  escalationPending(): void;
}

interface Waiter {
  readonly children: Set<Child>;
  readonly resolve: () => void;
}

/** Up to this many siblings restart at the first failure, since even the square of their number is small. */
const FEW_SIBLINGS = 8;

export class Children implements Family {
  readonly parent: Address;
  replaces: Family['replaces'];
  readonly #supervisor: Supervisor;
  /** In the order of spawning. */
  readonly #all = new Set<Child>();
  /** By path, those whose names were given. */
  #named: Map<string, Child> | undefined;
  readonly #lineage: readonly number[];
  #lastPedigree: Pedigree | undefined;
  #undecided: Child[] = [];
  #escalations: Child[] = [];
  #waiters: Waiter[] = [];
  /** Shared by children that restart together, since any of them may be the first to fail. */
  #sharedBackoff: DefaultBackoff | undefined;
  #batch: FailureBatch | undefined;
  #allHeld = false;

  constructor(supervisor: Supervisor, ownLineage: readonly number[]) {
    this.parent = supervisor.address;
    const { slot } = this.parent;
    this.#lineage = ownLineage.includes(slot) ? ownLineage : [...ownLineage, slot];
    this.#supervisor = supervisor;
  }

  get venue(): FamilyVenue {
    return this.#supervisor.venue;
  }

  get size(): number {
    return this.#all.size;
  }

  [Symbol.iterator](): IterableIterator<Child> {
    return this.#all.values();
  }

  pedigree(traits: Traits): Pedigree {
    if (!this.#lastPedigree?.has(traits))
      this.#lastPedigree = new Pedigree(traits, this.parent, this.venue.thread, this.#lineage);
    return this.#lastPedigree;
  }

  get(name: string): Child | undefined {
    const { offspring, thread } = this.venue;
    const child = this.#named?.get(childPath(this.parent.path, name));
    const unnamed = child ?? offspring.find(thread, serialOf(name));
    return child ?? (unnamed?.family === this && !unnamed.blueprint.named ? unnamed : undefined);
  }

  add(child: Child): void {
    this.#all.add(child);
    this.#allHeld = false;
    noteSpawn(child, this.#supervisor.decider?.envelope);
    if (!child.blueprint.named) return;
    this.#named ??= new Map();
    this.#named.set(child.blueprint.stem, child);
  }

  ended(child: Child, cause: unknown): void {
    noteEnd(child, cause);
    this.#all.delete(child);
    if (child.blueprint.named) this.#named?.delete(child.blueprint.stem);
    // It may hold an exposed object.
    if (child.blueprint.pedigree === this.#lastPedigree && typeof this.#lastPedigree.source !== 'string')
      this.#lastPedigree = undefined;
    child.reportStopping();
    this.stopped(child);
  }

  stopped(child: Child): void {
    for (const waiter of this.#waiters) {
      if (!waiter.children.delete(child) || waiter.children.size > 0) continue;
      this.#waiters = this.#waiters.filter((other) => other !== waiter);
      waiter.resolve();
    }
  }

  /** Survivors of a restart stay held until `restartSurvivors`. */
  hold(held: boolean): void {
    if (held && this.#allHeld) return;
    this.#allHeld = held;
    for (const child of this) child.hold(held || child.survivor);
  }

  bar(path: string): void {
    for (const child of this) child.bar(path);
  }

  stopAll(): void {
    for (const child of this) child.stop();
  }

  /** Resolves once the children that are stopping now have stopped. Undefined means that none is. */
  whenStopped(): Promise<void> | undefined {
    const children = new Set<Child>();
    for (const child of this) if (child.state === 'stopping') children.add(child);
    return children.size === 0 ? undefined : new Promise((resolve) => this.#waiters.push({ children, resolve }));
  }

  markSurvivors(): void {
    for (const child of this) child.dossier.survivor = true;
  }

  restartSurvivors(error: unknown): void {
    for (const child of this) {
      if (!child.survivor) continue;
      child.dossier.survivor = false;
      child.restart(error, 0);
    }
  }

  failed(child: Child): void {
    this.#undecided.push(child);
    this.decideSoon();
  }

  /** On a stack of its own, and after all the children that were lost with one thread have been marked. */
  decideSoon(): void {
    if (this.#undecided.length === 0) return;
    this.venue.queue.defer(() => {
      const { decider } = this.#supervisor;
      if (decider === undefined) return;
      for (const child of this.#undecided.splice(0)) if (child.state === 'failed') this.#decide(decider, child);
    });
  }

  get hasEscalation(): boolean {
    return this.#escalations.length > 0;
  }

  /** The next child whose failure the parent must take on, unless it has been dealt with since. */
  takeEscalation(): Child | undefined {
    const child = this.#escalations.shift();
    return child?.state === 'escalated' ? child : undefined;
  }

  #decide(decider: Incarnation, child: Child): void {
    let decision: [SupervisorStrategy, Directive];
    try {
      decision = decider.consult((strategy) => [strategy, checkDirective(strategy.decide(child.error, child.ref))]);
    } catch (error) {
      this.venue.reports.failure(this.#supervisor, error, 'decide');
      child.dossier.error = error;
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
    const { error, history } = child;
    const { clock, reports } = this.venue;
    const { scope, maxRestarts, within } = strategy;
    if (directive === 'restart' && history.permit(clock.now(), maxRestarts, within)) {
      if (scope === 'oneForOne' || this.size <= FEW_SIBLINGS) this.#restart(child, strategy);
      else this.#restartInBatch(child, strategy);
      return;
    }
    const actor = child.address.path;
    if (directive === 'restart')
      reports.log('warn', { actor }, `${actor} is stopped: it has used its ${maxRestarts} restarts`);
    for (const each of this.#affectedBy(child, strategy)) each.stop(error);
  }

  #restart(child: Child, strategy: SupervisorStrategy): void {
    const { error } = child;
    const { delayMs, idleMs } = this.#nextWait(child, strategy);
    for (const each of this.#affectedBy(child, strategy)) each.restart(error, delayMs, idleMs);
  }

  #restartInBatch(child: Child, strategy: SupervisorStrategy): void {
    if (this.#batch !== undefined) {
      this.#batch.add(child);
      return;
    }
    this.#batch = new FailureBatch(child);
    const restarted = this.#batch.gather(this.venue, this).then((failed) => {
      this.#batch = undefined;
      // The oldest one's restart settles the others' failures.
      for (const each of failed) if (each.state === 'failed') this.#restart(each, strategy);
    });
    this.venue.queue.beginUntil(restarted);
  }

  #nextWait(child: Child, { scope, maxRestarts, backoff }: SupervisorStrategy): RestartWait {
    const { venue } = this;
    if (backoff !== undefined)
      return { delayMs: child.history.nextDelayMs(venue.clock.now(), backoff, venue.random()) };
    // A limit ends a loop by itself, and waits would keep the failures from ever reaching it.
    if (maxRestarts !== Infinity) return NO_WAIT;
    if (scope === 'oneForOne') return child.nextWait();
    this.#sharedBackoff ??= new DefaultBackoff();
    return child.nextWait(this.#sharedBackoff);
  }

  #affectedBy(child: Child, { scope }: SupervisorStrategy): Child[] {
    if (scope === 'oneForOne') return [child];
    const all = [...this];
    return scope === 'allForOne' ? all : all.slice(all.indexOf(child));
  }

  #escalate(child: Child): void {
    child.escalate();
    this.#escalations.push(child);
    this.#supervisor.escalationPending();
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
