/** An order, its payment and its shipment have the same id. They write to each other, and so share a file. */
import { Rejection } from 'corecast';
import { Durable, EventSourced } from 'corecast/persistence';

const PAY_WITHIN_MS = 30 * 60_000;
const PACKING_MS = 100;

export type OrderEvent =
  | { type: 'created'; item: string; cents: number }
  | { type: 'paid' }
  | { type: 'shipped'; tracking: string }
  | { type: 'received' }
  | { type: 'cancelled'; reason: string };

export type Status = OrderEvent['type'] | 'unknown';

export class Order extends EventSourced<{ status: Status }, OrderEvent, Order> {
  static module = import.meta.url;
  static typeName = 'order';

  protected initialState(): { status: Status } {
    return { status: 'unknown' };
  }

  protected apply(_: { status: Status }, event: OrderEvent): { status: Status } {
    return { status: event.type };
  }

  status(): Status {
    return this.state.status;
  }

  async create(item: string, cents: number): Promise<void> {
    this.#expect('unknown');
    this.reminders.once('unpaid', PAY_WITHIN_MS).cancel('not paid in time');
    await this.persist({ type: 'created', item, cents });
  }

  async cancel(reason: string): Promise<void> {
    this.#expect('created');
    this.reminders.cancel('unpaid');
    await this.persist({ type: 'cancelled', reason });
  }

  /** Sent by the payment. The event, the end of the reminder and the message to the shipment are one commit. */
  async paid(): Promise<void> {
    if (this.state.status !== 'created') return this.reliably(Payment, this.persistenceId).refund();
    this.reminders.cancel('unpaid');
    this.reliably(Shipment, this.persistenceId).pack();
    await this.persist({ type: 'paid' });
  }

  /** Sent by the shipment. */
  async shipped(tracking: string): Promise<void> {
    this.#expect('paid');
    await this.persist({ type: 'shipped', tracking });
  }

  async receive(): Promise<void> {
    this.#expect('shipped');
    await this.persist({ type: 'received' });
  }

  #expect(wanted: Status): void {
    const { status } = this.state;
    if (status !== wanted) throw new Rejection(`The order is ${status}`, { code: 'WRONG_STATUS' });
  }
}

export type PaymentStatus = 'open' | 'captured' | 'refunded';

export class Payment extends Durable<PaymentStatus> {
  static module = import.meta.url;
  static typeName = 'payment';

  protected initialState(): PaymentStatus {
    return 'open';
  }

  status(): PaymentStatus {
    return this.state;
  }

  /** A payment provider repeats its callback until it gets an answer. */
  async callback(): Promise<'accepted' | 'repeated'> {
    if (this.state !== 'open') return 'repeated';
    this.reliably(Order, this.persistenceId).paid();
    await this.save('captured');
    return 'accepted';
  }

  async refund(): Promise<void> {
    await this.save('refunded');
  }
}

export class Shipment extends Durable<'none' | 'packing' | 'sent', Shipment> {
  static module = import.meta.url;
  static typeName = 'shipment';

  protected initialState(): 'none' {
    return 'none';
  }

  async pack(): Promise<void> {
    this.reminders.once('packed', PACKING_MS).send();
    await this.save('packing');
  }

  async send(): Promise<void> {
    this.reliably(Order, this.persistenceId).shipped(`parcel-${this.persistenceId}`);
    await this.save('sent');
  }
}
