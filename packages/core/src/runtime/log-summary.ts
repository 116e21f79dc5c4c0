import type { WriteLine } from '../api/log.js';
import { inEmptyContext } from '../base/async-context.js';
import type { Cancel, Clock } from '../base/clock.js';
import type { LogLevel } from '../protocol/control.js';

const PERIOD_MS = 10_000;
/** How many lines a period lets through: of one text, of one kind, and in all. */
const MAX_PER_TEXT = 5;
const MAX_PER_KIND = 50;
const MAX_LINES = 500;
/** Texts are compared and quoted by their beginning, which bounds the memory. */
const MAX_TEXT_LENGTH = 500;

/** Counts the lines that share one limit. */
interface Counter {
  written: number;
  omitted: number;
  level: LogLevel;
  actor: unknown;
  lastText: string;
}

/**
 * Limits repeated log lines. In each period it writes the first few and counts the rest, and at the end it writes one
 * line for each count. The narrowest limit is checked first, so a flood of one line hides no other line.
 */
export class LogSummary {
  readonly #clock: Clock;
  readonly #write: WriteLine;
  /** These hold only what has been written in this period, so at most `MAX_LINES` each. */
  #byText = new Map<string, Counter>();
  #byKind = new Map<string, Counter>();
  #all = newCounter();
  #endsAt = -Infinity;
  #cancelFlush: Cancel | undefined;

  constructor(clock: Clock, write: WriteLine) {
    this.#clock = clock;
    this.#write = write;
  }

  /** @param kind the same for lines that differ only in an actor's path, a number or an error's text */
  log(level: LogLevel, fields: object, message: string, kind: string): void {
    const now = this.#clock.now();
    if (now >= this.#endsAt) {
      this.flush();
      this.#endsAt = now + PERIOD_MS;
    }
    const [text, kindKey] = [truncate(message), truncate(kind)];
    const equal = this.#byText.get(text) ?? newCounter();
    const similar = this.#byKind.get(kindKey) ?? newCounter();
    const all = this.#all;
    const exceeded =
      equal.written >= MAX_PER_TEXT
        ? equal
        : similar.written >= MAX_PER_KIND
          ? similar
          : all.written >= MAX_LINES && all;
    if (exceeded) {
      exceeded.omitted++;
      exceeded.level = level;
      exceeded.lastText = text;
      if (exceeded === equal) exceeded.actor = (fields as { actor?: unknown }).actor;
      this.#cancelFlush ??= this.#clock.after(this.#endsAt - now, () => this.flush());
      return;
    }
    for (const counter of [equal, similar, all]) counter.written++;
    this.#byText.set(text, equal);
    this.#byKind.set(kindKey, similar);
    this.#write(level, fields, message);
  }

  /** Writes the counts, and ends the period. */
  flush(): void {
    const [byText, byKind, all] = [this.#byText, this.#byKind, this.#all];
    this.#cancelFlush?.();
    this.#cancelFlush = undefined;
    this.#endsAt = -Infinity;
    [this.#byText, this.#byKind, this.#all] = [new Map(), new Map(), newCounter()];
    for (const counter of byText.values()) this.#writeCount(counter, 'Repeats left out of the log');
    for (const counter of byKind.values()) this.#writeCount(counter, 'Similar lines left out of the log');
    this.#writeCount(all, 'Other lines left out of the log');
  }

  #writeCount({ omitted, level, actor, lastText }: Counter, what: string): void {
    if (omitted === 0) return;
    const fields = actor === undefined ? { omitted } : { actor, omitted };
    // The count belongs to no one request.
    inEmptyContext(() => this.#write(level, fields, `${what}: ${omitted}. The last was: ${lastText}`));
  }
}

function newCounter(): Counter {
  return { written: 0, omitted: 0, level: 'warn', actor: undefined, lastText: '' };
}

/** Returns a copy, since a slice would keep the whole text in memory. */
function truncate(text: string): string {
  return text.length > MAX_TEXT_LENGTH ? structuredClone(`${text.slice(0, MAX_TEXT_LENGTH)}…`) : text;
}
