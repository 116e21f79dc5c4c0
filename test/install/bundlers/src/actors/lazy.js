import { Actor } from 'corecast';
import { counters, where } from '../shared.js';

counters.lazyLoads++;

export class Lazy extends Actor {
  where() {
    return where();
  }
}
