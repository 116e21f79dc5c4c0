import { format } from 'node:util';
import type { LogLevel } from '../protocol/control.js';

export const LOG_LEVELS: readonly LogLevel[] = ['trace', 'debug', 'info', 'warn', 'error', 'fatal'];

export interface LogMethod {
  (message: string, ...args: unknown[]): void;
  (fieldsOrError: unknown, message?: string, ...args: unknown[]): void;
}

/** `ctx.log`. It is called as pino is. */
export type Log = Readonly<Record<LogLevel, LogMethod>>;

/**
 * What a system logs to: pino, `console`, or anything like them. `debug` and `error` stand in for a missing `trace` or
 * `fatal`.
 */
export interface Logger {
  trace?(fields: object, message: string): void;
  debug(fields: object, message: string): void;
  info(fields: object, message: string): void;
  warn(fields: object, message: string): void;
  error(fields: object, message: string): void;
  fatal?(fields: object, message: string): void;
}

export type WriteLine = (level: LogLevel, fields: object, message: string) => void;

export function createLog(actor: string, wants: (level: LogLevel) => boolean, write: WriteLine): Log {
  const method = (level: LogLevel): LogMethod => {
    if (!wants(level)) return () => {};
    return (first: unknown, ...rest: unknown[]) => {
      if (first instanceof Error)
        write(level, { actor, err: first }, rest.length > 0 ? format(...rest) : first.message);
      else if (typeof first === 'object' && first !== null) write(level, { actor, ...first }, format(...rest));
      else write(level, { actor }, format(first, ...rest));
    };
  };
  return Object.fromEntries(LOG_LEVELS.map((level) => [level, method(level)])) as Log;
}
