import type { Cause } from '../../protocol/control.js';

/** One ask of a map, for one input or for a batch. */
export interface Call {
  /** Undefined until it has been answered. */
  values: readonly unknown[] | undefined;
  /** The outcome of the inputs that follow the values. */
  failure: (Cause & { readonly inputs: number }) | undefined;
  /** Defined for inputs that a routee has given back, until they are sent again. */
  unsent: readonly unknown[] | undefined;
  next: Call | undefined;
}

/** A map's calls whose replies have not been read, in the order in which they are to be read. */
export class CallList {
  /** This includes the calls that have not been answered, even where those are not linked yet. */
  size = 0;
  readonly #ordered: boolean;
  readonly #unsent = new Set<Call>();
  #first: Call | undefined;
  #last: Call | undefined;

  /** @param ordered whether a call takes its place when it is sent, or else when it is answered */
  constructor(ordered: boolean) {
    this.#ordered = ordered;
  }

  /** @param after given for a call that takes over inputs from that one */
  add(after = this.#last): Call {
    const call: Call = { values: undefined, failure: undefined, unsent: undefined, next: undefined };
    this.size++;
    if (this.#ordered) this.#link(call, after);
    return call;
  }

  /** Keeps the place for inputs that are to be sent later. */
  addUnsent(inputs: readonly unknown[], after: Call): void {
    const call = this.add(after);
    call.unsent = inputs;
    this.#unsent.add(call);
  }

  /** The unsent call that is needed first, unless `limit` calls would be read before it. */
  takeUnsent(limit: number): Call | undefined {
    if (this.#unsent.size === 0) return undefined;
    let call = this.#ordered ? this.#first : this.#unsent.values().next().value;
    let ahead = this.#ordered ? 0 : this.size - this.#unsent.size;
    for (; call!.unsent === undefined && ahead < limit; ahead++) call = call!.next;
    if (ahead >= limit) return undefined;
    this.#unsent.delete(call!);
    return call;
  }

  answer(call: Call, values: readonly unknown[], failure: Call['failure']): void {
    call.values = values;
    call.failure = failure;
    if (!this.#ordered) this.#link(call, this.#last);
  }

  /** Undefined if the call that is next has not been answered. */
  takeAnswered(): Call | undefined {
    const first = this.#first;
    if (first?.values === undefined) return undefined;
    this.#first = first.next;
    if (first === this.#last) this.#last = undefined;
    this.size--;
    return first;
  }

  *[Symbol.iterator](): Generator<Call> {
    for (let call = this.#first; call !== undefined; call = call.next) yield call;
  }

  #link(call: Call, after: Call | undefined): void {
    call.next = after?.next;
    if (after === undefined) this.#first = call;
    else after.next = call;
    if (after === this.#last) this.#last = call;
  }
}
