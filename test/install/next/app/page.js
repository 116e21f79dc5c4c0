import { Counter } from '../lib/counter.js';
import { system } from '../lib/system.js';

export const dynamic = 'force-dynamic';

export default async function Page() {
  const { count } = await (await system()).entity(Counter, 'visits').ask.next();
  return <p>{`Visit ${count.value}`}</p>;
}
