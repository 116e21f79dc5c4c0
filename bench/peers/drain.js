import { receiveMessageOnPort } from 'node:worker_threads';

/** Hands each message of a port to `handle`. Taking all that wait saves an event for each. */
export function drain(port, handle) {
  const handleAll = (first) => {
    for (let next = { message: first }; next; next = receiveMessageOnPort(port)) handle(next.message);
  };
  if (port instanceof BroadcastChannel) port.onmessage = ({ data }) => handleAll(data);
  else port.on('message', handleAll);
}
