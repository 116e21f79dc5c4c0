import { threadId } from 'node:worker_threads';
import { Injectable, Module } from '@nestjs/common';

export interface Quote {
  item: string;
  cents: number;
  /** The thread that worked it out. The main thread is 0. */
  threadId: number;
}

@Injectable()
export class Catalog {
  readonly centsByItem = new Map([
    ['tea', 300],
    ['coffee', 400],
  ]);
}

@Injectable()
export class Pricing {
  constructor(private readonly catalog: Catalog) {}

  quote(item: string, count: number): Quote | undefined {
    const cents = this.catalog.centsByItem.get(item);
    return cents === undefined ? undefined : { item, cents: cents * count, threadId };
  }
}

@Module({ providers: [Catalog, Pricing] })
export class PricingModule {}
