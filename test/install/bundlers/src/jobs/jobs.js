import { Receipt } from './receipt.js';

export const double = (number) => number * 2;
export const receipt = (cents) => new Receipt(cents);
