import { type Config, formatPath, fromObject, type Json } from '@corecast/hocon';
import { type ConfigTree, ROOT_NAMES } from './config-tree.js';

/** The tree as the one `Config` that applications read, with `akka` and `pekko` repeated under `corecast`. */
export function mergedConfig({ user, reference }: ConfigTree): Config {
  const repeated = ROOT_NAMES.slice(1)
    .filter((name) => user.has(name))
    .map((name) => fromObject({ corecast: withQuotedKeys(user.getConfig(name).toJSON()) }, user.origin(name).file));
  return [...repeated, reference].reduce((config, fallback) => config.withFallback(fallback), user);
}

/** `fromObject` reads each key as a path, and Akka's have dots in them: `"java.io.Serializable" = none`. */
function withQuotedKeys(value: Json): Json {
  if (Array.isArray(value)) return value.map(withQuotedKeys);
  if (typeof value !== 'object' || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([key, field]) => [formatPath([key]), withQuotedKeys(field)]));
}
