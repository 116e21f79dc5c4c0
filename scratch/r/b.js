console.log('run b', import.meta.url); if(!globalThis.ok) throw new Error('b')
