/**
 * An actor's children, and its supervision of them.
 *
 * - A failed child waits, with its descendants, until its parent has decided.
 * - The parent decides as soon as it hears, even while one of its own handlers awaits, for that handler may be awaiting
 *   the child. A parent that has failed itself, or is between instances, decides when it is back.
 * - An escalation is the parent's own failure, and so waits for its turn between two messages.
 * - Only the child that failed is charged with a restart, also when its siblings restart with it.
 */
import type { Address } from './address.js';
import type { Child, Family, FamilyVenue } from './child.js';
import type { Incarnation } from './incarnation.js';
import { DIRECTIVES, type Directive, type SupervisorStrategy } from './strategy.js';

/** The cell, as its children see it. */
export interface Supervisor {
  readonly address: Address;
  readonly venue: FamilyVenue;
  /** The instance that decides, if there is one that can. */
  readonly decider: Incarnation | undefined;
  escalationPending(): void;
}

interface Waiter {
  readonly children: Set<Child>;
  readonly resolve: () => void;
}

export class Children implements Family {
  /** For the children's blueprints. */
  readonly lineage: readonly number[];
  replaces: Family['replaces'];
  readonly #supervisor: Supervisor;
  /** In the order of spawning. */
  readonly #byName = new Map<string, Child>();
  #undecided: Child[] = [];
  #escalations: Child[] = [];
  #waiters: Waiter[] = [];

  constructor(supervisor: Supervisor, ownLineage: readonly number[]) {
    const { slot } = supervisor.address;
    this.lineage = ownLineage.includes(slot) ? ownLineage : [...ownLineage, slot];
    this.#supervisor = supervisor;
  }

  get parent(): Address {
    return this.#supervisor.address;
  }

  get venue(): FamilyVenue {
    return this.#supervisor.venue;
  }

  get size(): number {
    return this.#byName.size;
  }

  [Symbol.iterator](): IterableIterator<Child> {
    return this.#byName.values();
  }

  get(name: string): Child | undefined {
    return this.#byName.get(name);
  }

  add(child: Child): void {
    this.#byName.set(child.name, child);
  }

  ended(child: Child): void {
    this.#byName.delete(child.name);
    child.state = 'stopping';
    this.stopped(child);
  }

  stopped(child: Child): void {
    if (this.#waiters.length === 0) return;
    this.#waiters = this.#waiters.filter(({ children, resolve }) => {
      children.delete(child);
      if (children.size === 0) resolve();
      return children.size > 0;
    });
  }

  /** Survivors of a restart stay held until `restartSurvivors`. */
  hold(held: boolean): void {
    for (const child of this) child.hold(held || child.survivor);
  }

  bar(path: string): void {
    for (const child of this) child.bar(path);
  }

  stopAll(): void {
    for (const child of this) child.stop();
  }

  /** Resolves once the children that are stopping now have stopped. */
  whenStopped(): Promise<void> {
    const children = new Set([...this].filter((child) => child.state === 'stopping'));
    return new Promise((resolve) => (children.size === 0 ? resolve() : this.#waiters.push({ children, resolve })));
  }

  markSurvivors(): void {
    for (const child of this) child.survivor = true;
  }

  restartSurvivors(error: unknown): void {
    for (const child of this) {
      if (child.survivor) child.restart(error, 0);
      child.survivor = false;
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
      this.venue.reports.failure(this.parent, error, 'decide');
      child.error = error;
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
    const { maxRestarts, within, backoff } = strategy;
    if (directive === 'restart' && history.permit(clock.now(), maxRestarts, within)) {
      const delayMs = backoff === undefined ? 0 : history.nextDelayMs(clock.now(), backoff, this.venue.random());
      for (const each of this.#affectedBy(child, strategy)) each.restart(error, delayMs);
      return;
    }
    const actor = child.address.path;
    if (directive === 'restart')
      reports.log('warn', { actor }, `${actor} is stopped: it has used its ${maxRestarts} restarts`);
    for (const each of this.#affectedBy(child, strategy)) each.stop(error);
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
