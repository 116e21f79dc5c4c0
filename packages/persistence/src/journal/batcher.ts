/** Runs one call at a time. The requests that arrive during a call are batched into the next. */
export class Batcher<Request, Result> {
  readonly #call: (requests: readonly Request[]) => Promise<Result>;
  #last: Promise<unknown> = Promise.resolve();
  #next: { readonly requests: Request[]; readonly result: Promise<Result> } | undefined;

  constructor(call: (requests: readonly Request[]) => Promise<Result>) {
    this.#call = call;
  }

  /** Resolves with the result of a call that began after the request, and with the request's index in that call. */
  async add(request: Request): Promise<[Result, number]> {
    if (this.#next === undefined) {
      const requests: Request[] = [];
      const result = this.#last.then(() => {
        this.#next = undefined;
        return this.#call(requests);
      });
      this.#next = { requests, result };
      this.#last = result.catch(() => {});
    }
    const index = this.#next.requests.push(request) - 1;
    return [await this.#next.result, index];
  }
}
