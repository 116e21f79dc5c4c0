import { allForOne } from 'corecast';

export const together = allForOne({ maxRestarts: 1 });

export const notAStrategy = { decide: () => 'resume' };
