import './a.js'; import './last.js'
