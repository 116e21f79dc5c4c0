/**
 * A connection to NATS that leaves no socket behind.
 *
 * When a server is silent, the client (3.4) gives up on the attempt but not on its socket. An outage would leak one for
 * each attempt, and they would keep the process from ending. Node announces every socket, so this finds the
 * connection's own, and ends each when the next is made.
 */
import { AsyncLocalStorage } from 'node:async_hooks';
import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import type { Socket } from 'node:net';
import type { NatsConnection } from '@nats-io/transport-node';

const NEW_SOCKET = 'net.client.socket';

export interface Connection {
  readonly client: NatsConnection;
  close(): Promise<void>;
}

export async function openConnection(connect: () => Promise<NatsConnection>): Promise<Connection> {
  // Used only until the client exists, since an AsyncLocalStorage slows the thread's promises.
  const opening = new AsyncLocalStorage<true>();
  let client: NatsConnection | undefined;
  let transport: unknown;
  let socket: Socket | undefined;

  const onSocket = (message: unknown): void => {
    // The client makes a transport for each attempt, and its socket on the same stack.
    const isOwn = client === undefined ? opening.getStore() : transportOf(client) !== transport;
    // The stack check keeps a socket of the program's from being destroyed, should a later client work differently.
    if (!isOwn || !new Error().stack?.includes('NodeTransport')) return;
    transport = transportOf(client);
    socket?.destroy();
    ({ socket } = message as { socket: Socket });
    nameHost(socket);
  };
  const release = (): void => {
    unsubscribe(NEW_SOCKET, onSocket);
    socket?.destroy();
  };

  subscribe(NEW_SOCKET, onSocket);
  try {
    const opened = await opening.run(true, connect);
    [client, transport] = [opened, transportOf(opened)];
    return { client, close: () => opened.close().finally(release) };
  } catch (error) {
    release();
    throw error;
  } finally {
    opening.disable();
  }
}

/**
 * For an IP address the client gives TLS no server name, and Node then checks the certificate against the socket's
 * `_host`, or else "localhost". Node sets that only after a DNS lookup. The client's `tls` options cannot carry the
 * address: it differs from server to server, and they are absent where only the server insists on TLS.
 */
function nameHost(socket: Socket & { _host?: string | null | undefined }): void {
  socket.once('connect', () => {
    socket._host ??= socket.remoteAddress;
  });
}

/** The transport is not public API. If a later client has none, the sockets of its reconnections are left alone. */
function transportOf(client: NatsConnection | undefined): unknown {
  return (client as { protocol?: { transport?: unknown } } | undefined)?.protocol?.transport;
}
