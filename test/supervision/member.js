import { Actor, allForOne, oneForOne, restForOne } from 'corecast';
import { note } from '../runtime/actors/board.js';

const STRATEGIES = { oneForOne, allForOne, restForOne };

/** Writes each of its hooks on a board that real and simulated threads share. */
export class Member extends Actor {
  static module = import.meta.url;
  #name = this.ctx.self.path.split('/').at(-1);
  #board;
  #count = 0;

  constructor(board, strategy, directive) {
    super();
    this.#board = board;
    this.#note('new');
    if (strategy === undefined) return;
    this.supervisorStrategy = STRATEGIES[strategy]({
      decide: (error, child) => {
        this.#note(`decide(${error.message}, ${child.path.split('/').at(-1)})`);
        return directive;
      },
    });
  }

  preStart() {
    this.#note('preStart');
  }

  preRestart(error, message) {
    this.#note(`preRestart(${error.message}, ${message?.method})`);
    return super.preRestart(error, message);
  }

  postRestart(error) {
    this.#note(`postRestart(${error.message})`);
    return super.postRestart(error);
  }

  postStop() {
    this.#note('postStop');
  }

  spawn(name, dispatcher, ...args) {
    return this.ctx.spawn(Member, { name, dispatcher, args: [this.#board, ...args] });
  }

  count() {
    return ++this.#count;
  }

  /** Asked from here, so that the ask comes behind whatever this actor has decided for the child. */
  countOf(child) {
    return child.ask.count().catch((error) => error.code);
  }

  throwAtOnce() {
    throw new Error('boom');
  }

  async throwAfterAwait() {
    await undefined;
    throw new Error('boom');
  }

  #note(what) {
    note(this.#board, `${this.#name} ${what}`);
  }
}
