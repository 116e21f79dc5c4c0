import { once } from 'node:events';
import { expect, onTestFinished, test, vi } from 'vitest';
import { WebSocket } from 'ws';
import { Collector } from '../fixtures/system.js';
import { runExample, runServer } from './fixtures/run-example.js';

async function enter({ url }, room, name) {
  const socket = new WebSocket(new URL(`/?${new URLSearchParams({ room, name })}`, url));
  onTestFinished(() => socket.terminate());
  const heard = new Collector();
  socket.on('message', (line) => heard.add(String(line)));
  const hears = (line) => heard.find((each) => each === line);
  await hears(`${name} joined`);
  return { socket, heard, hears };
}

test("a room's users hear its history, its talk and who leaves, and nothing of another room", async () => {
  const server = await runServer('chat/main.js');
  const [ada, cy] = [await enter(server, 'tea / cake', 'ada'), await enter(server, 'chess', 'cy')];
  ada.socket.send('anyone?');
  await ada.hears('ada: anyone?');
  const bo = await enter(server, 'tea / cake', 'bo');
  ada.socket.terminate();
  expect(await bo.heard.first(4)).toEqual(['ada joined', 'ada: anyone?', 'bo joined', 'ada left']);
  cy.socket.send('e4');
  expect(await cy.heard.first(2)).toEqual(['cy joined', 'cy: e4']);
});

test('all users hear one order', async () => {
  const server = await runServer('chat/main.js');
  const users = [await enter(server, 'tea', 'ada'), await enter(server, 'tea', 'bo')];
  for (let line = 0; line < 100; line++) for (const { socket } of users) socket.send(`${line}`);
  const [first, second] = await Promise.all(users.map(({ heard }) => heard.first(202)));
  expect(first).toEqual(second);
  expect(new Set(first).size).toBe(202);
});

test('a room that all have left starts afresh', async () => {
  const server = await runServer('chat/main.js');
  // A room hears that a user has left a moment after the connection closes, so this enters until it finds it new.
  for (let visit = 0; ; visit++) {
    const { socket, heard } = await enter(server, 'tea', `user ${visit}`);
    if (visit > 0 && heard.items.length === 1) break;
    socket.close();
    await once(socket, 'close');
  }
});

test('users talk while the main thread is blocked', async () => {
  vi.stubEnv('NODE_OPTIONS', `--import=${new URL('./fixtures/block-on-signal.js', import.meta.url)}`);
  onTestFinished(() => void vi.unstubAllEnvs());
  const server = await runServer('chat/main.js');
  const [ada, bo] = [await enter(server, 'tea', 'ada'), await enter(server, 'tea', 'bo')];
  server.child.kill('SIGUSR2');
  await server.printed('Blocked');
  ada.socket.send('still there?');
  await bo.hears('ada: still there?');
  bo.socket.send('yes');
  await ada.hears('bo: yes');
});

test('a request that is not for a WebSocket is told so', async () => {
  const { url } = await runServer('chat/main.js');
  expect((await fetch(`http://${url.host}`)).status).toBe(426);
});

test('a message that is too long ends only its own connection', async () => {
  const server = await runServer('chat/main.js');
  const [ada, bo] = [await enter(server, 'tea', 'ada'), await enter(server, 'tea', 'bo')];
  ada.socket.send('a'.repeat(5000));
  expect((await once(ada.socket, 'close'))[0]).toBe(1009);
  expect(await bo.heard.first(3)).toEqual(['ada joined', 'bo joined', 'ada left']);
});

test('the client sends what is typed, and SIGTERM ends both programs', async () => {
  const server = await runServer('chat/main.js');
  const client = runExample('chat/client.js', { args: ['tea', 'ada'], port: server.url.port });
  client.child.stdin.write('hello\n');
  expect(await client.lines.first(2)).toEqual(['ada joined', 'ada: hello']);
  const { socket } = await enter(server, 'chess', 'cy');
  server.child.kill('SIGTERM');
  expect((await once(socket, 'close'))[0]).toBe(1001);
  expect(await Promise.all([server.ended, client.ended])).toEqual(Array(2).fill({ code: 0, stderr: '' }));
});
