import { ActorInitError, oneForOne, ThreadLostError } from 'corecast';

/** On a busy machine the watchdog can also kill a thread while its talker starts. */
export function isThreadLoss(error) {
  return (error instanceof ActorInitError ? error.cause : error) instanceof ThreadLostError;
}

export const strategy = oneForOne({ decide: (error) => (isThreadLoss(error) ? 'restart' : 'stop') });
