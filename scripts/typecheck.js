import { turbo } from './tools.js';

turbo(['typecheck', 'typecheck:examples']);
