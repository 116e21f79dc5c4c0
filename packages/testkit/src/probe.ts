import type { Ref } from '@corecast/core';

type MessageName<P> = unknown extends P ? string : keyof Ref<P>['ask'] & string;

type Signature<P, Name> = Name extends keyof Ref<P>['ask']
  ? Ref<P>['ask'][Name] extends (...args: infer Args) => Promise<infer Reply>
    ? { args: Args; reply: Reply }
    : never
  : { args: unknown[]; reply: unknown };

/** A message that a probe has taken. Only `method` and `args` count in a comparison. */
export type Received<P = unknown, Name extends MessageName<P> = MessageName<P>> = Name extends unknown
  ? {
      readonly method: Name;
      readonly args: Signature<P, Name>['args'];
      /** Answers the ask. For a `tell` it does nothing. */
      reply(value: Signature<P, Name>['reply']): void;
      /** Rejects the ask. */
      reject(error: unknown): void;
    }
  : never;

/** An actor that stands in for a `P`, and keeps what it is sent for the test to take. Its waits are in virtual time. */
export interface Probe<P = unknown> {
  readonly ref: Ref<P>;
  /** Takes the next message. Fails if it is not the given method, or if none comes within `ms`, by default 3000. */
  expect<Name extends MessageName<P> = MessageName<P>>(method?: Name, ms?: number): Promise<Received<P, Name>>;
  /** Lets `ms` pass, by default 3000. Fails if a message is waiting or comes meanwhile. */
  expectNone(ms?: number): Promise<void>;
  /** Resolves to the failure that stopped the actor, if any. Fails unless it has stopped within `ms`, by default 3000. */
  expectTerminated(ref: Ref, ms?: number): Promise<unknown>;
}
