/**
 * Lets a bundler put a program into a folder that needs neither its source nor node_modules.
 *
 * A thread imports a module by its URL, and in a bundle a module has none. So the plugin gives a URL to each module that
 * the source names (`references.ts`), and adds the _module list_, which imports each by that URL (`stand-ins.ts`).
 *
 * The list is bundled twice. In the program's bundle it serves the main thread, which thus has one instance of each
 * module. As an entry of its own it is the _thread bundle_, which other threads load without running the program.
 *
 * corecast itself is bundled already, and starts threads and processes from files of its own. So it is copied to a folder
 * of the output (`runtime-files.ts`), and the bundler is given stand-ins that load it from there.
 *
 * Bundlers differ only in how they let a plugin wait for all modules, add an entry and add files.
 */
import {
  createRollupPlugin,
  createVitePlugin,
  createWebpackPlugin,
  type RollupPlugin,
  type VitePlugin,
} from 'unplugin';
import { setUpEsbuild } from './plugin/esbuild.js';
import { forRollup } from './plugin/rollup.js';
import { forWebpack } from './plugin/webpack.js';

// The types are spelt out, since unplugin's need the types of every bundler to be installed.

export function esbuild(): { name: string; setup(build: object): Promise<void> } {
  return { name: 'corecast', setup: setUpEsbuild };
}

export function rollup(): { name: string } {
  return createRollupPlugin(forRollup)() as RollupPlugin;
}

export function vite(): { name: string } {
  return createVitePlugin(forRollup)() as VitePlugin;
}

export function webpack(): { apply(compiler: object): void } {
  return createWebpackPlugin(forWebpack)();
}
