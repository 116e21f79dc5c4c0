import { checkOptions, type InspectorSettings } from '@corecast/core/internal';
import { checkRegistry, type MetricsRegistry } from './metrics/registry.js';

/** All but `registry` default to the keys of `corecast.inspector`. */
export interface InspectOptions {
  /** 0 picks a free port. */
  readonly port?: number | undefined;
  /** The address to listen on. Any address but loopback needs a token. */
  readonly host?: string | undefined;
  /** If set, every request must carry it: as a Bearer token, or as the password of any user. */
  readonly token?: string | undefined;
  /** Further names that a request's Host header may have, such as a proxy's. */
  readonly allowedHosts?: readonly string[] | undefined;
  /** A prom-client registry. The system's metrics are added to it, and `/metrics` serves all of it. */
  readonly registry?: MetricsRegistry | undefined;
}

export function resolveOptions(
  options: InspectOptions,
  defaults: InspectorSettings,
): Omit<InspectorSettings, 'enabled'> {
  checkOptions('inspect', options, ['port', 'host', 'token', 'allowedHosts', 'registry']);
  const { port = defaults.port, host = defaults.host, token = defaults.token } = options;
  const { allowedHosts = defaults.allowedHosts, registry } = options;
  const isText = (value: unknown): boolean => typeof value === 'string' && value !== '';
  if (!Number.isInteger(port) || port < 0 || port > 65_535) {
    throw new RangeError(`port must be a whole number from 0 to 65535, not ${String(port)}`);
  }
  // Node reads an empty host as every address, and an empty token most likely comes from an unset variable.
  if (!isText(host)) throw new TypeError('host must be an address, such as "127.0.0.1"');
  if (token !== undefined && !isText(token)) throw new TypeError('token must be a string that is not empty');
  if (!Array.isArray(allowedHosts) || !allowedHosts.every(isText)) {
    throw new TypeError('allowedHosts must be an array of host names');
  }
  if (registry !== undefined) checkRegistry(registry);
  return { port, host, token, allowedHosts };
}
