/**
 * A WebSocket chat whose main thread carries no traffic. It moves each new connection to a gateway on another thread,
 * and the gateways talk to the rooms directly.
 *
 *   npm run example:chat
 *   npm run example:chat-client -- ROOM NAME   # in each of a few other terminals
 */
import { once } from 'node:events';
import { type AddressInfo, createServer, type ListenOptions } from 'node:net';
import { ActorSystem, transfer } from 'corecast';
import { Gateway } from './gateway.js';

const system = await ActorSystem.start({ config: { corecast: { shutdown: { signals: ['SIGTERM', 'SIGINT'] } } } });

async function listenForGateways(options: ListenOptions) {
  const gateways = system.pool(Gateway, { router: 'round-robin' });
  // Node moves a socket only until its first byte is read, so the gateway is chosen before the room is known.
  const server = createServer({ pauseOnConnect: true }, (socket) => gateways.tell.serve(transfer(socket, [socket])));
  system.onShutdown('service-unbind', () => server.close());
  await once(server.listen(options), 'listening');
  return server.address();
}

// An older Node cannot move a socket, so there a single gateway listens for itself.
const movesSockets = process.versions.node.localeCompare('26.6', 'en', { numeric: true }) >= 0;
const listen = movesSockets ? listenForGateways : system.spawn(Gateway).ask.listen;

const { port } = (await listen({ host: '127.0.0.1', port: Number(process.env.PORT ?? 3001) })) as AddressInfo;
console.log(`Listening on ws://127.0.0.1:${port}`);
