import { Injectable } from '@nestjs/common';
import type { Quote } from './pricing.module.js';

const KEPT_QUOTES = 100;

@Injectable()
export class History {
  #quotes: Quote[] = [];

  add(quote: Quote): void {
    this.#quotes = [...this.#quotes, quote].slice(-KEPT_QUOTES);
  }

  latest(): Quote[] {
    return this.#quotes;
  }
}
