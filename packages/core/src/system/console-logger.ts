import { inspect } from 'node:util';
import { LOG_LEVELS, type Logger } from '../api/log.js';
import { printable } from '../config/index.js';

/** Writes to standard error. Only a record's first line starts at the margin, so no text can pose as another record. */
export function consoleLogger(systemName: string): Logger {
  const method = (level: string) => (record: object, message: string) => {
    const { err, actor, ...fields } = record as Record<string, unknown>;
    const source = typeof actor === 'string' && !message.includes(actor) ? `${systemName} ${actor}` : systemName;
    const rest = Object.keys(fields).length > 0 ? ` ${inspect(fields, { breakLength: Infinity, depth: 4 })}` : '';
    const head = `${new Date().toISOString()} ${level.toUpperCase().padEnd(5)} [${source}] ${message}${rest}`;
    const details = err === undefined ? [] : inspect(err).split('\n');
    console.error('%s', [head, ...details.map((line) => `    ${line}`)].map(printable).join('\n'));
  };
  return Object.fromEntries(LOG_LEVELS.map((level) => [level, method(level)])) as object as Logger;
}
