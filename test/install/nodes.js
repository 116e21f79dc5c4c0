import { execFileSync } from 'node:child_process';
import { delimiter, dirname } from 'node:path';

/**
 * The Node of a major version: the one that the variable `NODE_<major>` names, or else the one that runs the tests.
 * With its `env`, a command finds it as `node`, and npm compiles addons against its headers.
 */
export function nodeOf(major) {
  const variable = `NODE_${major}`;
  const path = process.env[variable] || process.execPath;
  const version = execFileSync(path, ['--version'], { encoding: 'utf8' }).trim();
  if (!version.startsWith(`v${major}.`)) {
    throw new Error(
      `This test needs Node ${major}, and ${path} is ${version}. Install it, for example with ` +
        `\`micromamba create --prefix DIR --override-channels --channel conda-forge nodejs=${major}\`, ` +
        `and set ${variable}=DIR/bin/node`,
    );
  }
  const prefix = dirname(dirname(path));
  return { path, prefix, env: { PATH: [dirname(path), process.env.PATH].join(delimiter), npm_config_nodedir: prefix } };
}
