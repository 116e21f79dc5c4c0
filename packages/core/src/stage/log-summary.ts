import type { LogLevel } from '../actor/protocol.js';
import type { Cancel, Clock } from '../clock.js';

const PERIOD_MS = 10_000;
/** How many lines a period lets through: of one text, of one kind, and in all. */
const MAX_EQUAL = 5;
const MAX_OF_KIND = 50;
const MAX_LINES = 500;
/** Texts are compared and quoted by their beginning, which bounds the memory. */
const MAX_TEXT_LENGTH = 500;

export type WriteLine = (level: LogLevel, fields: object, message: string) => void;

/** Lines that count towards one limit. */
interface Tally {
  written: number;
  omitted: number;
  level: LogLevel;
  actor: unknown;
  lastText: string;
}

/**
 * Lets the first of a period's like lines through, and counts the rest. At the end of the period it writes one line
 * for each count. The limits are checked from the narrowest, so a flood of one line hides no other line.
 */
export class LogSummary {
  readonly #clock: Clock;
  readonly #write: WriteLine;
  /** These hold only what has been written in this period, so at most `MAX_LINES` each. */
  #byText = new Map<string, Tally>();
  #byKind = new Map<string, Tally>();
  #all = newTally();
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
    const [text, kindKey] = [beginningOf(message), beginningOf(kind)];
    const equal = this.#byText.get(text) ?? newTally();
    const like = this.#byKind.get(kindKey) ?? newTally();
    const all = this.#all;
    const full =
      equal.written >= MAX_EQUAL ? equal : like.written >= MAX_OF_KIND ? like : all.written >= MAX_LINES && all;
    if (full) {
      full.omitted++;
      full.level = level;
      full.lastText = text;
      if (full === equal) full.actor = (fields as { actor?: unknown }).actor;
      this.#cancelFlush ??= this.#clock.after(this.#endsAt - now, () => this.flush());
      return;
    }
    for (const tally of [equal, like, all]) tally.written++;
    this.#byText.set(text, equal);
    this.#byKind.set(kindKey, like);
    this.#write(level, fields, message);
  }

  /** Writes the counts, and ends the period. */
  flush(): void {
    const [byText, byKind, all] = [this.#byText, this.#byKind, this.#all];
    this.#cancelFlush?.();
    this.#cancelFlush = undefined;
    this.#endsAt = -Infinity;
    [this.#byText, this.#byKind, this.#all] = [new Map(), new Map(), newTally()];
    for (const tally of byText.values()) this.#tell(tally, 'Repeats left out of the log');
    for (const tally of byKind.values()) this.#tell(tally, 'Similar lines left out of the log');
    this.#tell(all, 'Other lines left out of the log');
  }

  #tell({ omitted, level, actor, lastText }: Tally, what: string): void {
    if (omitted === 0) return;
    const fields = actor === undefined ? { omitted } : { actor, omitted };
    this.#write(level, fields, `${what}: ${omitted}. The last was: ${lastText}`);
  }
}

function newTally(): Tally {
  return { written: 0, omitted: 0, level: 'warn', actor: undefined, lastText: '' };
}

/** A copy, since a slice would keep the whole text in memory. */
function beginningOf(text: string): string {
  return text.length > MAX_TEXT_LENGTH ? structuredClone(`${text.slice(0, MAX_TEXT_LENGTH)}…`) : text;
}
