import { NestFactory } from '@nestjs/core';
import { Actor, type Ref, resource } from 'corecast';
import type { History } from './history.service.js';
import { Pricing, PricingModule, type Quote } from './pricing.module.js';

/** A service cannot be sent to another thread, so each thread has a Nest context of its own, with its own instances. */
export const services = resource(import.meta.url, 'services', {
  create: () => NestFactory.createApplicationContext(PricingModule, { logger: false, abortOnError: false }),
  dispose: (context) => context.close(),
});

export class Quoter extends Actor {
  static module = import.meta.url;

  constructor(private readonly history: Ref<History>) {
    super();
  }

  async quote(item: string, count: number): Promise<Quote | undefined> {
    const pricing = (await this.ctx.use(services)).get(Pricing);
    const quote = pricing.quote(item, count);
    if (quote !== undefined) await this.history.ask.add(quote);
    return quote;
  }
}
