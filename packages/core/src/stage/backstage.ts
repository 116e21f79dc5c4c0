import type { Clock } from '../clock.js';
import type { Settings } from '../config/index.js';
import type { EntityRefs } from '../entities/entity-refs.js';

/** What corecast's own kinds of actor may use of their thread, beyond `ctx`. */
export interface Backstage {
  readonly settings: Settings;
  readonly clock: Clock;
  readonly entities: { readonly refs: EntityRefs };
  /** True once the shutdown has cancelled all timers. */
  readonly timersOff: boolean;
  /** From 0 to 1. */
  random(): number;
}
