/** The actors that the other files use. */
import { Actor, type Ref } from 'corecast';

export interface Line {
  sku: string;
  quantity: number;
}

export class Counter extends Actor<Counter> {
  label = 'a field';

  get doubled(): number {
    return this.#helper();
  }

  add(amount: number): number {
    return amount;
  }

  reset(): void {}

  async describe(prefix: string, digits?: number): Promise<string> {
    return prefix + digits;
  }

  sum(...amounts: number[]): number {
    return amounts.length;
  }

  later() {
    return this.ctx.detach(Promise.resolve(true));
  }

  async muchLater() {
    return this.ctx.detach(Promise.resolve(new Date()));
  }

  me() {
    return this.ctx.self;
  }

  protected guarded(): void {
    this.hidden();
  }

  private hidden(): void {}

  #helper(): number {
    return 0;
  }
}

export class Order extends Actor {
  readonly id: string;

  constructor(id: string, _counter: Ref<Counter>, _lines?: Line[]) {
    super();
    this.id = id;
  }

  lines(): Line[] {
    return [];
  }
}

/** JavaScript, and a subclass that leaves out `protected`, have public hooks. */
export class OpenHooks extends Actor {
  override preStart(): void {}
  override postStop(): void {}
  override preRestart(): void {}
  override postRestart(): void {}
  override onTerminated(): void {}
  override toString(): string {
    return 'open';
  }
  work(): void {}
}
