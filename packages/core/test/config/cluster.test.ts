import { loadSettings } from '@corecast/core/config';
import { parseString } from '@corecast/hocon';
import { expect, test } from 'vitest';

const read = (text) => loadSettings(parseString(text)).cluster;

test('each system that is given no name gets one of its own', () => {
  const [first, second] = [read(''), read('')];
  expect(first.member).toMatch(/^\w[\w.-]+$/);
  expect(first.member).not.toBe(second.member);
});

test.each([
  ['["nats://a:1", "b:2"]', false],
  ['"nats://a:1, nats://b:2"', false],
  ['["tls://a:1", "TLS://b:2/"]', true],
])('servers = %s', (written, secure) => {
  const { servers, tls } = read(`corecast.cluster.nats.servers = ${written}`).nats;
  expect([servers, tls !== undefined]).toEqual([['a:1', 'b:2'], secure]);
});

test.each([
  ['name = "a.b"', /cluster\.name.*letters, digits, - and _/],
  ['name = ">"', /cluster\.name/],
  ['member = "a/b"', /cluster\.member/],
  ['lease = 100ms', /cluster\.lease.*500ms/],
  ['leese = 5s', /did you mean lease/],
  ['nats.servers = []', /a list of URLs/],
  ['nats.servers = ["http://a"]', /a list of URLs/],
  ['nats { token = t, user = u }', /only one of/],
])('%s is refused', (line, message) => {
  expect(() => read(`corecast.cluster { ${line} }`)).toThrow(message);
});

test.each(['["nats://app:hunter2@a:1"]', '"nats://hunter2@a:1"', '["ws://app:hunter2@a"]', '["nats://a:hunter2:x@"]'])(
  'the error for servers = %s does not show the secret',
  (written) => {
    expect(() => read(`corecast.cluster.nats.servers = ${written}`)).toThrow(/^(?!.*hunter2).*nats\.servers/s);
  },
);

test("Akka's own cluster section is left alone", () => {
  expect(read('akka.cluster { seed-nodes = [], name = "not ours" }').name).toBe('corecast');
  expect(read('akka.cluster { name = ours }').name).toBe('ours');
});
