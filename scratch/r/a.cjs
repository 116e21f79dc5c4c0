console.log('run a');throw new Error('x')
