import './b.js'
