import { type Backoff, checkBackoff } from '../base/backoff.js';
import { shareClass } from '../base/copies.js';
import { ActorInitError } from '../base/errors.js';
import { checkFunction, checkMilliseconds, checkOptions } from '../base/options.js';
import type { Ref } from './ref.js';

export const DIRECTIVES = ['resume', 'restart', 'stop', 'escalate'] as const;

export type Directive = (typeof DIRECTIVES)[number];

export interface StrategyOptions {
  /** Left out, it stops a child that could not start and restarts any other. */
  decide?(error: unknown, child: Ref): Directive;
  /** Restarts allowed for each child within `within`. One failure more stops it. */
  readonly maxRestarts?: number;
  /** Milliseconds. Left out, `maxRestarts` counts over the child's whole life. */
  readonly within?: number;
  /** Left out with `maxRestarts`, only an actor that keeps bringing failures on itself waits. */
  readonly backoff?: Backoff;
}

/** How a parent treats a failed child. Made by `oneForOne`, `allForOne` or `restForOne`. */
export class SupervisorStrategy {
  readonly scope: 'oneForOne' | 'allForOne' | 'restForOne';
  readonly decide: (error: unknown, child: Ref) => Directive;
  readonly maxRestarts: number;
  readonly within: number;
  readonly backoff: Backoff | undefined;

  /** @internal */
  constructor(scope: SupervisorStrategy['scope'], options: StrategyOptions) {
    checkOptions(scope, options, ['decide', 'maxRestarts', 'within', 'backoff']);
    const { decide = decideByDefault, maxRestarts = Infinity, within = Infinity, backoff } = options;
    checkFunction('decide', decide);
    if (!(maxRestarts >= 0 && Math.floor(maxRestarts) === maxRestarts)) {
      throw new RangeError(`maxRestarts must be a whole number, zero or more, not ${maxRestarts}`);
    }
    checkMilliseconds('within', within);
    if (backoff !== undefined) checkBackoff(backoff);
    this.scope = scope;
    this.decide = decide;
    this.maxRestarts = maxRestarts;
    this.within = within;
    this.backoff = backoff;
  }
}

shareClass(SupervisorStrategy, 'SupervisorStrategy');

function decideByDefault(error: unknown): Directive {
  return error instanceof ActorInitError ? 'stop' : 'restart';
}

/** Restarts or stops only the child that failed. */
export function oneForOne(options: StrategyOptions = {}): SupervisorStrategy {
  return new SupervisorStrategy('oneForOne', options);
}

/** Restarts or stops all children when one fails. */
export function allForOne(options: StrategyOptions = {}): SupervisorStrategy {
  return new SupervisorStrategy('allForOne', options);
}

/** Restarts or stops the child that failed and those spawned after it. */
export function restForOne(options: StrategyOptions = {}): SupervisorStrategy {
  return new SupervisorStrategy('restForOne', options);
}

export const DEFAULT_STRATEGY = oneForOne();
