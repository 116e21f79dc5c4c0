/** Projects outside the checkout, in which corecast is installed and used as a user would. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { inject } from 'vitest';

export const root = fileURLToPath(new URL('../..', import.meta.url));

/** The `path` of the packed package, and the `files` that it holds. */
export const tarball = inject('tarball');

/** Shorter than a test's timeout, so that a program that hangs is ended and its output shown. */
const COMMAND_TIMEOUT = 570_000;

/** The versions of these packages in the checkout's lockfile, as `createProject` takes them. */
export function locked(...names) {
  const { packages } = JSON.parse(readFileSync(join(root, 'package-lock.json'), 'utf8'));
  return Object.fromEntries(names.map((name) => [name, packages[`node_modules/${name}`].version]));
}

/** An empty folder with nothing installed in it or above it. Its name must be unique in the suite. */
export function createFolder(name) {
  const folder = new Folder(name);
  rmSync(folder.path(), { recursive: true, force: true });
  mkdirSync(folder.path());
  return folder;
}

/**
 * A folder in which npm has installed corecast and `packages`, which maps names to exact versions. `files` is the URL
 * of a folder to copy in, `manifest` adds to package.json, and `env` is for npm.
 */
export async function createProject(name, { packages, files, manifest, corecast = tarball.path, env } = {}) {
  const project = new Folder(name);
  mkdirSync(project.path(), { recursive: true });
  // Of a project that KEEP_PROJECTS has kept, only the other packages are used again.
  const stale = readdirSync(project.path()).filter((file) => file !== 'node_modules');
  for (const file of [...stale, 'node_modules/corecast', 'node_modules/.package-lock.json']) {
    rmSync(project.path(file), { recursive: true, force: true });
  }
  if (files) project.copy(files);
  project.write({
    'package.json': { private: true, type: 'module', ...manifest, dependencies: { corecast, ...packages } },
  });
  await project.run('npm', ['install', '--prefer-offline', '--no-audit', '--no-fund', '--loglevel=error'], { env });
  return project;
}

class Folder {
  #directory;

  constructor(name) {
    this.#directory = join(inject('scratch'), name);
  }

  path(...parts) {
    return join(this.#directory, ...parts);
  }

  read(file) {
    return readFileSync(this.path(file), 'utf8');
  }

  /** Writes each file from its text, or from an object as JSON. */
  write(files) {
    for (const [file, content] of Object.entries(files)) {
      mkdirSync(dirname(this.path(file)), { recursive: true });
      writeFileSync(this.path(file), typeof content === 'string' ? content : JSON.stringify(content, null, 2));
    }
  }

  copy(source, destination = '.') {
    cpSync(source, this.path(destination), { recursive: true });
  }

  /** Runs a program, which may be one that is installed here, and resolves with `{ code, stdout, stderr }`. */
  async attempt(command, args = [], { cwd = '.', env } = {}) {
    const inherited = userEnvironment();
    const PATH = [this.path('node_modules/.bin'), env?.PATH ?? inherited.PATH].join(delimiter);
    const child = spawn(command, args, {
      cwd: this.path(cwd),
      env: { ...inherited, ...env, PATH },
      stdio: ['ignore', 'pipe', 'pipe'],
      timeout: COMMAND_TIMEOUT,
      killSignal: 'SIGKILL',
    });
    const [stdout, stderr, [code, signal]] = await Promise.all([
      text(child.stdout),
      text(child.stderr),
      once(child, 'close'),
    ]);
    return { code: code ?? signal, stdout, stderr };
  }

  /** As `attempt`, but rejects with the program's output if it fails. */
  async run(command, args = [], options = {}) {
    const { code, stdout, stderr } = await this.attempt(command, args, options);
    if (code !== 0) throw new Error(`${[command, ...args].join(' ')} ended with ${code}\n${stdout}${stderr}`);
    return { stdout, stderr };
  }
}

/** This process's environment without what vitest and `npm run` have added, such as the checkout's tools. */
function userEnvironment() {
  const added = /^(VITEST|TEST$|NODE_ENV$|NODE_PATH$|npm_(package|lifecycle)_|npm_config_(local_prefix|loglevel)$)/;
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !added.test(name)));
  const directories = env.PATH.split(delimiter).filter(
    (directory) => !directory.endsWith(join('node_modules', '.bin')),
  );
  return { ...env, PATH: directories.join(delimiter), NO_COLOR: '1' };
}
