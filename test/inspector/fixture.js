import { once } from 'node:events';
import { request } from 'node:http';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { inspect } from 'corecast/inspector';
import { onTestFinished } from 'vitest';
import { Collector, ownSystem } from '../fixtures/system.js';

/** A system and its inspector, which end with the test. */
export async function inspected(config = '', options = {}) {
  const { system, logs } = await ownSystem(config);
  const inspector = await inspect(system, { port: 0, ...options });
  return { system, logs, inspector, url: inspector.url };
}

/** Unlike `fetch`, it sends any header and any path as given. */
export async function get(url, path, options = {}) {
  const [response] = await once(request(url, { path, agent: false, ...options }).end(), 'response');
  return { status: response.statusCode, headers: response.headers, body: await text(response) };
}

/** Reads what a page would. `ended` is the server's reason. */
export async function follow(url) {
  const [response] = await once(request(`${url}/events`, { agent: false }).end(), 'response');
  onTestFinished(() => void response.destroy());
  const frames = new Collector();
  const ended = new Promise((resolve) => {
    createInterface(response)
      .on('error', resolve)
      .on('line', (line) => {
        const data = /^data: (.*)/s.exec(line)?.[1];
        if (data?.startsWith('{')) frames.add(JSON.parse(data));
        else if (data !== undefined) resolve(data);
      });
  });
  return { frames, ended };
}

/** Resolves once the clerk holds its thread, with the function that lets go. */
export async function block(clerk) {
  const gate = new Int32Array(new SharedArrayBuffer(8));
  const open = () => {
    Atomics.store(gate, 0, 1);
    Atomics.notify(gate, 0);
  };
  onTestFinished(open);
  clerk.tell.block(gate);
  await Atomics.waitAsync(gate, 1, 0).value;
  return open;
}

/** Until the test ends. */
export function repeat(ms, action) {
  const timer = setInterval(action, ms);
  onTestFinished(() => clearInterval(timer));
}

/** Reads the text that Prometheus would. */
export function parse(text) {
  const series = Array.from(text.matchAll(/^corecast_(\w+)\{(.*)\} (\S+)$/gm), ([, name, labels, value]) => {
    const pairs = Array.from(labels.matchAll(/(\w+)="((?:[^"\\]|\\.)*)"/g), ([, key, each]) => [key, each]);
    return { name, labels: Object.fromEntries(pairs), value: Number(value) };
  });
  const all = (name, labels = {}) =>
    series.filter((each) => each.name === name && Object.keys(labels).every((key) => each.labels[key] === labels[key]));
  return { text, series, all, value: (name, labels) => all(name, labels)[0]?.value };
}
