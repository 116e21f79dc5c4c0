import './a.cjs'
