import { Actor, type ActorSystem, type CorecastError, type Ref } from 'corecast';
import {
  caughtUp,
  Durable,
  type EventInfo,
  EventSourced,
  openJournal,
  type PersistenceError,
  Projection,
  query,
  type Reminders,
  type Retention,
} from 'corecast/persistence';
import { TestKit } from 'corecast/testkit';
import { expectTypeOf } from 'vitest';

type Entry = { kind: 'paid'; cents: number } | { kind: 'closed' };

export class Account extends EventSourced<{ cents: number }, Entry, Account> {
  static typeName = 'account';
  static version = 2;
  static retention: Retention = { snapshotEvery: 10, keepEvents: 100 };

  static upcast(cents: number): Entry {
    return { kind: 'paid', cents };
  }

  protected initialState() {
    return { cents: 0 };
  }

  protected apply(state: { cents: number }, event: Entry) {
    return { cents: event.kind === 'paid' ? state.cents + event.cents : 0 };
  }

  async pay(cents: number): Promise<number> {
    expectTypeOf(this.persist({ kind: 'paid', cents }, { kind: 'closed' })).toEqualTypeOf<Promise<void>>();
    expectTypeOf(this.state).toEqualTypeOf<{ cents: number }>();
    expectTypeOf(this.persistenceId).toEqualTypeOf<string>();
    // @ts-expect-error no such event
    this.persist({ kind: 'payed', cents });
    // @ts-expect-error only an event changes it
    this.state = { cents };
    // @ts-expect-error that is for a Durable
    this.save({ cents });
    return this.state.cents;
  }

  later(): void {
    expectTypeOf(this.reminders).toEqualTypeOf<Reminders<Account>>();
    expectTypeOf(this.reminders.every(1, 10, { fixedRate: true }).pay).toEqualTypeOf<(cents: number) => void>();
    expectTypeOf(this.reliably(Profile, 'id').rename).toEqualTypeOf<(name: string) => void>();
    this.reliably(Account, 'id').pay(1);
    // @ts-expect-error wrong argument
    this.reminders.once('key', 10).pay('one');
    // @ts-expect-error a hook
    this.reminders.once('key', 10).initialState();
    // @ts-expect-error wrong argument
    this.reliably(Profile, 'id').rename(1);
    // @ts-expect-error it is not persistent
    this.reliably(Plain, 'id');
    // @ts-expect-error a typeName does not make a class persistent
    this.reliably(Named, 'id');
  }
}

/** It leaves its hooks public. */
export class Profile extends Durable<{ name: string }> {
  static typeName = 'profile';

  initialState() {
    return { name: '' };
  }

  rename(name: string): Promise<void> {
    // @ts-expect-error not its state
    this.save({ name: 1 });
    return this.save({ name });
  }
}

declare class Plain extends Actor {}
declare class Named extends Actor {
  static typeName: string;
}

// @ts-expect-error it has no apply
export class Unfinished extends EventSourced<number, number> {
  protected initialState() {
    return 0;
  }
}

export class AsyncApply extends EventSourced<number, number> {
  protected initialState() {
    return 0;
  }

  // @ts-expect-error apply returns the state at once
  protected async apply(state: number) {
    return state;
  }
}

export class Totals extends Projection<Entry, Totals> {
  static typeName = 'totals';
  static sources = [Account];
  readonly #table: string;

  constructor(table: string) {
    super();
    this.#table = table;
  }

  protected handle(event: Entry, { id, time }: EventInfo): void {
    this.sql(`INSERT INTO ${this.#table} VALUES ($1, $2, $3)`, id, event.kind, null);
    // @ts-expect-error the databases would each store it in their own way
    this.sql('SELECT $1', time);
  }
}

export async function operations(system: ActorSystem, error: PersistenceError) {
  const account = system.entity(Account, 'a');
  expectTypeOf(account).toEqualTypeOf<Ref<Account>>();
  expectTypeOf<keyof typeof account.ask>().toEqualTypeOf<'pay' | 'later'>();
  expectTypeOf<keyof Ref<Totals>['ask']>().toBeNever();
  expectTypeOf(error).toExtend<CorecastError>();
  system.spawn(Account, { name: 'named' });
  system.spawn(Account, { args: ['id'] });
  system.spawn(Totals, { args: ['totals'] });

  await openJournal(system, { types: [Account, Profile] });
  await caughtUp(system, Totals);
  expectTypeOf(await query(system, 'SELECT 1')).toEqualTypeOf<Record<string, unknown>[]>();
  expectTypeOf(await query<{ n: number }>(system, 'SELECT $1 AS n', 1)).toEqualTypeOf<{ n: number }[]>();
  // @ts-expect-error it is not persistent
  await openJournal(system, { types: [Named] });
  // @ts-expect-error it has no typeName
  await openJournal(system, { types: [AsyncApply] });
  // @ts-expect-error not a projection
  await caughtUp(system, Account);
  // @ts-expect-error no boolean
  await query(system, 'SELECT $1', true);
}

export async function kits(kit: TestKit) {
  await TestKit.start({ store: kit.store });
  await TestKit.start({ store: 'configured' });
  // @ts-expect-error not a store
  await TestKit.start({ store: {} });
}

class Open extends EventSourced<number, number> {
  static typeName = 'open';

  initialState() {
    return 0;
  }

  apply(total: number, amount: number) {
    return total + amount;
  }

  handle() {}
}

class OpenView extends Projection<number> {
  handle() {}
  apply() {}
}

// Hooks are no messages, protected or not.
expectTypeOf<keyof Ref<Open>['ask']>().toEqualTypeOf<'handle'>();
expectTypeOf<keyof Ref<OpenView>['tell']>().toEqualTypeOf<'apply'>();
