import { posix } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { createProject, locked, tarball } from './project.js';

let project;
let manifest;

const read = (path) => project.read(`node_modules/corecast/${path}`);
const filesLike = (pattern) => tarball.files.filter((path) => pattern.test(path));
const stringsIn = (value) => (typeof value === 'string' ? [value] : Object.values(value).flatMap(stringsIn));

beforeAll(async () => {
  project = await createProject('package', {
    packages: {
      '@arethetypeswrong/cli': '0.18.6',
      publint: '0.3.25',
      // Later versions have dropped node10 resolution.
      typescript: '5.9.3',
      ...locked('@types/node'),
    },
  });
  manifest = JSON.parse(read('package.json'));
});

test("the tarball holds no tests, no stale output, and no sources but the examples'", () => {
  const strays = filesLike(/deleted-source|\/(src|test|\.turbo)\/|node_modules|examples\/.*dist\//);
  expect(strays.filter((path) => !path.startsWith('packages/examples/nest/src/'))).toEqual([]);
});

test('publint finds nothing', () => project.run('publint', ['run', tarball.path, '--strict']));

test('the types are right for every subpath, under every kind of resolution', () =>
  project.run('attw', [tarball.path]));

test.each([
  ['node10', 'commonjs', ['ts']],
  ['node16', 'node16', ['cts', 'mts']],
  ['bundler', 'esnext', ['ts']],
])('the declarations compile under %s resolution, with no `types` or `lib`', async (resolution, module, extensions) => {
  const subpaths = Object.keys(manifest.exports).filter((subpath) => subpath !== './package.json');
  const imports = subpaths.map((subpath, n) => `export * as part${n} from '${posix.join('corecast', subpath)}';`);
  // An actor from a CommonJS file must be an `Actor` to an ES module.
  const [actor, main] = [`actor.${extensions[0]}`, `main.${extensions.at(-1)}`];
  project.write({
    [actor]: `${imports.join('\n')}
      import { Actor } from 'corecast';
      export class Greeter extends Actor { greet(): string { return 'Hello'; } }`,
    [main]: `${imports.join('\n')}
      import type { ActorSystem } from 'corecast';
      import { Greeter } from './${actor.replace(/ts$/, 'js')}';
      export const greet = (system: ActorSystem): Promise<string> => system.spawn(Greeter).ask.greet();
      // @ts-expect-error
      export const misspell = (system: ActorSystem) => system.spawn(Greeter).ask.great();`,
    'tsconfig.json': {
      compilerOptions: {
        strict: true,
        noEmit: true,
        target: 'es2022',
        module,
        moduleResolution: resolution,
        types: [],
      },
      files: [main],
    },
  });
  await project.run('tsc');
});

describe('the tarball holds what is named by', () => {
  /** The links that lead to neither a file nor a folder. `targetsIn` gives a file's links, relative to the file. */
  function brokenLinks(files, targetsIn) {
    expect(files).not.toEqual([]);
    const isHeld = (path) => tarball.files.some((file) => `${file}/`.startsWith(posix.join(path, '/')));
    return files.flatMap((file) =>
      targetsIn(read(file))
        .filter((target) => !isHeld(posix.join(posix.dirname(file), target)))
        .map((target) => `${file}: ${target}`),
    );
  }

  const captures = (text, pattern) => Array.from(text.matchAll(pattern), (match) => match.slice(1).find(Boolean));

  test('its Markdown links', () => {
    const targetsIn = (text) =>
      captures(text.replace(/(`+).+?\1/gs, ''), /\]\(([^)\s]+)|^\[[^\]]+\]: (\S+)|(?:href|src|srcset)="([^"]+)"/gm)
        .filter((target) => !/^([a-z]+:|#)/.test(target))
        .map((target) => decodeURI(target.split('#')[0]));
    expect(brokenLinks(filesLike(/\.md$/), targetsIn)).toEqual([]);
  });

  test('its sourceMappingURL comments', () => {
    const targetsIn = (text) => captures(text, /^\/[/*]# sourceMappingURL=(\S+)/gm);
    expect(brokenLinks(filesLike(/\.(c?[jt]s|css)$/), targetsIn)).toEqual([]);
  });

  test('its source maps, unless they embed it', () => {
    const targetsIn = (text) => {
      const { sources, sourcesContent } = JSON.parse(text);
      return sources.filter((_, n) => typeof sourcesContent?.[n] !== 'string');
    };
    expect(brokenLinks(filesLike(/\.map$/), targetsIn)).toEqual([]);
  });

  test('its package.json', () => {
    const targetsIn = () =>
      ['main', 'types', 'typesVersions', 'exports', 'bin'].flatMap((key) => stringsIn(manifest[key]));
    expect(brokenLinks(['package.json'], targetsIn)).toEqual([]);
  });
});

test('every peer is optional, and any version of it may be installed', () => {
  for (const [name, range] of Object.entries(manifest.peerDependencies)) {
    expect([name, range, manifest.peerDependenciesMeta[name]]).toEqual([name, '*', { optional: true }]);
  }
});
