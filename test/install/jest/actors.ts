import { isMainThread } from 'node:worker_threads';
import { Actor, Rejection, resource } from 'corecast';
import { Durable } from 'corecast/persistence';
import { rate } from './rates';

export class Money {
  static module = __filename;

  constructor(readonly cents: number) {}
}

export class Declined extends Rejection {
  static module = __filename;
}

export const greeting = resource(__filename, 'greeting', { create: () => 'Hello' });

export class Echo extends Actor {
  static module = __filename;

  echo(value: unknown): unknown {
    return value;
  }

  isOnWorker(): boolean {
    return !isMainThread;
  }

  pid(): number {
    return process.pid;
  }

  convert({ cents }: Money): Money {
    return new Money(cents * rate());
  }

  greet(): Promise<string> {
    return this.ctx.use(greeting);
  }

  decline(): void {
    throw new Declined('no funds');
  }

  fail(): void {
    throw new RangeError('too far');
  }

  async waitForCancel(): Promise<void> {
    await new Promise((resolve) => this.ctx.messageSignal.addEventListener('abort', resolve));
  }

  async *count(to: number): AsyncGenerator<{ n: number }> {
    for (let n = 1; n <= to; n++) yield { n };
  }
}

export class Note extends Durable<{ lines: string[] }> {
  static module = __filename;
  static typeName = 'note';

  protected initialState() {
    return { lines: [] };
  }

  add(line: string): Promise<void> {
    return this.save({ lines: [...this.state.lines, line] });
  }

  read(): { lines: string[] } {
    return this.state;
  }
}
