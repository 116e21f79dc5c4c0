import { fork } from 'node:child_process';
import { once } from 'node:events';
import { expect, onTestFinished, vi } from 'vitest';
import { Collector } from '../../../fixtures/system.js';

/** The test's end of a process that runs `program.js`. */
export class Member {
  events = new Collector();
  logs = new Collector();
  #spells = [];
  #paused = false;
  #child;
  #ended;
  #open = new Map();
  #calls = 0;
  #stderr = '';

  static async start(name, config) {
    const member = new Member(name, `corecast.cluster.member = ${name}\n${config}`);
    const failed = member.#ended.then(() => `${name} has ended: ${member.#stderr}`);
    expect(await Promise.race([member.events.find((event) => event === 'ready'), failed])).toBe('ready');
    return member;
  }

  constructor(name, config) {
    this.name = name;
    this.#child = fork(new URL('program.js', import.meta.url), [config], {
      execArgv: [],
      stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
    });
    onTestFinished(() => this.kill());
    this.#child.stderr.setEncoding('utf8').on('data', (text) => {
      this.#stderr += text;
    });
    this.#child.on('message', ({ event, log, spell, number, outcome }) => {
      if (event !== undefined) this.events.add(event);
      if (log !== undefined) this.logs.add(log);
      if (spell !== undefined) this.#spells.push(spell);
      this.#open.get(number)?.(outcome);
      this.#open.delete(number);
    });
    this.#ended = once(this.#child, 'close').then(([code]) => {
      for (const settle of this.#open.values()) settle({ code: 'ASKER_DIED' });
      this.#open = new Map();
      return code;
    });
  }

  get running() {
    return this.#child.exitCode === null && this.#child.signalCode === null;
  }

  /** For each activation that has stopped, when its first and its last handler began. */
  get spells() {
    return this.#spells.flatMap(({ id, begins }) => {
      // The last may have passed the check of the lease just before a pause.
      const sure = this.#paused ? begins.slice(0, -1) : begins;
      return sure.length === 0 ? [] : [{ id, from: sure[0], to: sure.at(-1) }];
    });
  }

  /** Resolves to a `value`, or to the `code` of an error. */
  call(call, ...args) {
    if (!this.running) return Promise.resolve({ code: 'ASKER_DIED' });
    const number = ++this.#calls;
    this.#child.send({ number, call, args }, () => {});
    return new Promise((resolve) => this.#open.set(number, resolve));
  }

  /** Resolves at the next such event. */
  hears(event) {
    const seen = this.events.items.length;
    return this.events.find((each, index) => index >= seen && each === event);
  }

  /** Resolves at the next such line of its log. */
  says(pattern) {
    const seen = this.logs.items.length;
    return this.logs.find((line, index) => index >= seen && pattern.test(line));
  }

  losesLease() {
    const lost = async () => (await this.call('standing')).value.state !== 'up';
    return vi.waitUntil(lost, { timeout: 50_000, interval: 50 });
  }

  signal(signal) {
    this.#paused ||= signal === 'SIGSTOP';
    this.#child.kill(signal);
  }

  async kill() {
    this.signal('SIGKILL');
    await this.#ended;
  }

  /** Nothing but the end of its system ends the process. */
  async terminate() {
    await this.call('terminate');
    expect({ code: await this.#ended, stderr: this.#stderr }).toEqual({ code: 0, stderr: '' });
  }
}
