import { race } from './race.js';

console.log(JSON.stringify(await race()));
