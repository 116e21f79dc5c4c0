import { posix, resolve } from 'node:path';
import type { ConfigTree } from './config-tree.js';
import type { Entry } from './entry.js';
import { bytes, flag, KiB, moduleUrl, off, on, oneOf, text, texts, wholeNumber } from './values.js';

export interface ObservationSettings {
  readonly propagates: boolean;
  /** Infinity when off. */
  readonly hopLimit: number;
  readonly logsMessages: boolean;
  readonly tracing: { readonly enabled: Switch; readonly setup: string | undefined };
  readonly recording: RecordingSettings | undefined;
}

export interface RecordingSettings {
  readonly actor: string;
  readonly file: string;
  readonly maxBytes: number;
}

export interface InspectorSettings {
  readonly enabled: boolean;
  readonly host: string;
  readonly port: number;
  readonly token: string | undefined;
  readonly allowedHosts: readonly string[];
}

type Switch = 'auto' | 'on' | 'off';

const NEEDS_PROPAGATION = 'this needs corecast.context-propagation = on';

export function readObservation(tree: ConfigTree, cwd: string): ObservationSettings {
  const propagates = flag(tree.section('context-propagation'));
  const limit = tree.section('hop-limit');
  const hopLimit = wholeNumber(limit, { min: 1, or: off(Infinity) });
  if (hopLimit !== Infinity && !propagates) throw limit.error(NEEDS_PROPAGATION);
  return {
    propagates,
    hopLimit,
    logsMessages: flag(tree.section('log-messages')),
    tracing: readTracing(tree.section('tracing'), propagates, cwd),
    recording: readRecording(tree.section('recording'), cwd),
  };
}

function readTracing(block: Entry, propagates: boolean, cwd: string): ObservationSettings['tracing'] {
  const [enabledEntry, setup] = [block.child('enabled'), block.child('setup')];
  const enabled = oneOf<Switch>(enabledEntry, {
    names: ['auto', 'on', 'off'],
    synonyms: { ...on('on'), ...off('off') },
  });
  const file = text(setup, "a module's path");
  if (enabled === 'off' || (enabled === 'auto' && file === '')) return { enabled, setup: undefined };
  if (!propagates) throw (enabled === 'on' ? enabledEntry : setup).error(NEEDS_PROPAGATION);
  return { enabled: 'on', setup: file === '' ? undefined : moduleUrl(setup, file, cwd) };
}

function readRecording(block: Entry, cwd: string): RecordingSettings | undefined {
  const what = 'one actor\'s path, such as "/user/importer"';
  const [actor, file] = [text(block.child('actor'), what), text(block.child('file'), "a file's path")];
  const maxBytes = bytes(block.child('max-size'), { min: KiB });
  if (actor === '') return undefined;
  const path = posix.resolve('/', actor);
  if (!actor.startsWith('/') || !path.startsWith('/user/')) throw block.child('actor').expected(what);
  if (file === '') throw block.child('file').expected("a file's path");
  return { actor: path, file: resolve(cwd, file), maxBytes };
}

export function readInspector(block: Entry): InspectorSettings {
  const host = text(block.child('host'), 'an address');
  // With an empty host, Node would listen on every address.
  if (host === '') throw block.child('host').expected('an address, such as "127.0.0.1"');
  return {
    enabled: flag(block.child('enabled')),
    host,
    port: wholeNumber(block.child('port'), { min: 0, max: 65_535 }),
    token: text(block.child('token'), 'a secret in quotes') || undefined,
    allowedHosts: texts(block.child('allowed-hosts'), 'a list of host names'),
  };
}
