export { MessagePackCodec, type MessagePackHost } from './codec.js';
export { MalformedMessage } from './format.js';
