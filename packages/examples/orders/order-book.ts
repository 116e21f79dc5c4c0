import { type EventInfo, Projection } from 'corecast/persistence';
import { Order, type OrderEvent } from './actors.js';

/** Keeps a table of all orders, for queries that span orders. */
export class OrderBook extends Projection<OrderEvent> {
  static module = import.meta.url;
  static typeName = 'order-book';
  static sources = [Order];

  protected override preStart(): void {
    this.sql('CREATE TABLE IF NOT EXISTS orders (id TEXT PRIMARY KEY, item TEXT, cents BIGINT, status TEXT)');
  }

  protected handle(event: OrderEvent, { id }: EventInfo): void {
    if (event.type === 'created') this.sql('INSERT INTO orders VALUES ($1, $2, $3, NULL)', id, event.item, event.cents);
    this.sql('UPDATE orders SET status = $1 WHERE id = $2', event.type, id);
  }
}
