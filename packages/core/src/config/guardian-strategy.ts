import type { ConfigError } from '@corecast/hocon';
import { akkaClasses } from './akka.js';
import type { Entry } from './entry.js';
import { type Choices, moduleUrl, oneOf, text } from './values.js';

type Directive = 'resume' | 'restart' | 'stop' | 'escalate';

export type GuardianStrategy =
  | { readonly directive: Directive }
  | {
      /** A file URL. */
      readonly module: string;
      readonly exportName: string;
      /** The error for a module that does not deliver, pointing at the key that named it. */
      fail(problem: string, cause?: unknown): ConfigError;
    };

const DIRECTIVES: Choices<Directive> = {
  names: ['resume', 'restart', 'stop', 'escalate'],
  synonyms: akkaClasses({
    'actor.DefaultSupervisorStrategy': 'restart',
    'actor.StoppingSupervisorStrategy': 'stop',
  }),
};

const MODULE_FORM = 'a module and its export, in quotes: "./file.js#exportName"';

export function readGuardianStrategy(entry: Entry, cwd: string): GuardianStrategy {
  const value = text(entry, `${DIRECTIVES.names.join(', ')} or ${MODULE_FORM}`);
  if (!/[#/\\]|\.[cm]?[jt]s$/.test(value)) return { directive: oneOf(entry, DIRECTIVES) };

  const [, file, exportName] = /^(.+)#([^#]+)$/.exec(value) ?? [];
  if (!file || !exportName) throw entry.expected(MODULE_FORM);
  return { module: moduleUrl(entry, file, cwd), exportName, fail: (problem, cause) => entry.error(problem, cause) };
}
