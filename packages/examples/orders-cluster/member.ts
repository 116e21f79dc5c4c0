/** One member that hosts orders, payments and shipments. The classes are those of the orders example. */
import { ActorSystem } from 'corecast';
import { Cluster } from 'corecast/cluster';
import { openJournal } from 'corecast/persistence';
import { Order, Payment, Shipment } from '../orders/actors.js';

const types = [Order, Payment, Shipment];
const system = await ActorSystem.start({ config: process.argv[2] });
await Cluster.join(system, { types });
await openJournal(system, { types });

process.send?.('joined');
process.once('disconnect', () => void system.terminate());
process.channel?.unref();
