/** A program that changes all of msgpackr's module state, and uses corecast's codec beside it. */
import fs from 'node:fs';
import { createRequire } from 'node:module';
import { mock } from 'node:test';
import { isDeepStrictEqual } from 'node:util';

const [name, order] = process.argv.slice(2);

const reads = mock.method(fs, 'readFileSync');
const msgpackrWasRead = () => reads.mock.calls.some((call) => String(call.arguments[0]).includes('index-no-eval'));
const { msgpack, packed } = (await import('./codec-fixture.js')).setUp();
const loadedByImport = msgpackrWasRead();
if (order === 'after') packed([]);
if (order === 'after' && !msgpackrWasRead()) throw new Error('The load of msgpackr went unnoticed');

const { Packr, addExtension }: typeof import('msgpackr') = createRequire(import.meta.url)(name!);
let extensionCalls = 0;
const counted = () => Buffer.of(++extensionCalls);
addExtension({ Class: Buffer, type: 1, pack: counted, unpack: counted });
addExtension({ type: 0, unpack: counted });
const theirs = new Packr({ structuredClone: true });
const theirBuffer = Buffer.alloc(65_536);
theirs.useBuffer(theirBuffer);

const values = [Buffer.from('bytes'), undefined, { a: 1 }];
const ourValues = isDeepStrictEqual(packed(values), values);
let theirExtensionInOurs: unknown;
try {
  msgpack.decode(Buffer.from('91d40100', 'hex'), [], []);
} catch (error) {
  theirExtensionInOurs = (error as Error).name;
}
const theirExtensionCalls = extensionCalls;
const theirBufferUntouched = theirBuffer.every((byte) => byte === 0);
const rich = [new Date(5), new Set([1]), /a/g];
const theirValues = isDeepStrictEqual(theirs.unpack(theirs.pack(rich)), rich);

console.log(
  JSON.stringify({
    loadedByImport,
    ourValues,
    theirExtensionInOurs,
    theirExtensionCalls,
    theirBufferUntouched,
    theirValues,
  }),
);
