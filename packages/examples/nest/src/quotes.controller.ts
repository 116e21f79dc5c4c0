import { Controller, Get, Inject, NotFoundException, Param, ParseIntPipe } from '@nestjs/common';
import type { Ref } from 'corecast';
import { History } from './history.service.js';
import type { Quote } from './pricing.module.js';
import { Quoter } from './quoter.actor.js';

@Controller('quotes')
export class QuotesController {
  constructor(
    @Inject(Quoter) private readonly quoters: Ref<Quoter>,
    private readonly history: History,
  ) {}

  @Get()
  latest(): Quote[] {
    return this.history.latest();
  }

  @Get(':item/:count')
  async quote(@Param('item') item: string, @Param('count', ParseIntPipe) count: number): Promise<Quote> {
    const quote = await this.quoters.ask.quote(item, count);
    if (quote === undefined) throw new NotFoundException(`There is no ${item}`);
    return quote;
  }
}
