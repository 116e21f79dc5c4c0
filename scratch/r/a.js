import './cycle.js'; import './b.js'
