/** The second process of a case in network.js. */
const [module, url, job] = process.argv.slice(2);

process.on('disconnect', () => process.exit());
await (await import(module)).serve(url, JSON.parse(job));
process.send('serving');
