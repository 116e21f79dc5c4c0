import { Config } from '@corecast/hocon';
import { markClass, markedName } from '../base/copies.js';

/** Lets another copy of corecast recognise this one's configs. Each module that can hand one out calls it. */
export function markConfigClass(): void {
  if (markedName(Config) === undefined) markClass(Config, 'Config');
}
