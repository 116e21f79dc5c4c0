import { threadId } from 'node:worker_threads';
import { Actor } from 'corecast';
import { blockUntil, note, until } from './board.js';

/** The actor that most tests poke at. It can also send and spawn for them, from its own thread. */
export class Subject extends Actor {
  static module = import.meta.url;
  #items;

  constructor(items = []) {
    super();
    this.#items = items;
  }

  echo(value) {
    return value;
  }

  add(item) {
    return this.#items.push(item);
  }

  items() {
    return this.#items;
  }

  thread() {
    return threadId;
  }

  path() {
    return this.ctx.self.path;
  }

  note(board, text) {
    note(board, text);
  }

  fail(thrown) {
    throw thrown;
  }

  async failLater(thrown) {
    await new Promise(setImmediate);
    throw thrown;
  }

  /** Holds the mailbox. */
  async hold(board) {
    note(board, 'holding');
    await until(board, 'release');
    note(board, 'released');
    return 'held';
  }

  /** Holds the thread. */
  block(board, release = 'unblock') {
    note(board, 'blocking');
    blockUntil(board, release);
    return 'blocked';
  }

  async blockLater(board) {
    await new Promise(setImmediate);
    return this.block(board);
  }

  relay(ref, verb, method, ...args) {
    return ref[verb][method](...args);
  }

  /** Calls a method of `ctx`. */
  viaContext(method, ...args) {
    return this.ctx[method](...args);
  }

  spawn(options) {
    return this.ctx.spawn(Subject, options);
  }

  family() {
    return { parent: this.ctx.parent.path, children: this.ctx.children.map((child) => child.path) };
  }

  log(level, ...args) {
    this.ctx.log[level](...args);
  }

  publish(topic, value) {
    this.ctx.events.publish(topic, value);
  }

  /** Adds each event of the topic to `ref`. */
  forward(topic, ref) {
    this.ctx.events.subscribe(topic, (event) => ref.tell.add(event));
  }

  setting(path) {
    return this.ctx.config.getString(path);
  }

  exit() {
    process.exit(3);
  }
}
